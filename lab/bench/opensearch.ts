import { execFileSync, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const PORT = 19200;

/**
 * A temporary single-node server from the conda environment PICKET_OPENSEARCH. Runs as `nobody`, since it rejects root.
 */
export class OpenSearch {
  readonly url = `http://127.0.0.1:${PORT}`;
  private readonly directory: string;
  private readonly environmentPath: string;
  private server: ChildProcess | undefined;

  constructor() {
    const { PICKET_OPENSEARCH, PICKET_CONFINED } = process.env;
    if (!PICKET_OPENSEARCH || !PICKET_CONFINED)
      throw new Error('PICKET_OPENSEARCH and PICKET_CONFINED must be set. See .ci/fleet.');
    this.environmentPath = PICKET_OPENSEARCH;
    this.directory = mkdtempSync(join(tmpdir(), 'picket-opensearch-'));
    cpSync(join(this.environmentPath, 'libexec/opensearch/config'), join(this.directory, 'config'), {
      recursive: true,
    });
    mkdirSync(join(this.directory, 'logs'));
    // Removes the JVM options that write logs into the installation directory.
    execFileSync('sed', ['-i', '/Xlog\\|logs\\//d', join(this.directory, 'config/jvm.options')]);
    execFileSync('chown', ['-R', 'nobody:', this.directory]);
  }

  async start(): Promise<void> {
    const { directory, environmentPath } = this;
    const settings = {
      'discovery.type': 'single-node',
      'network.host': '127.0.0.1',
      'http.port': PORT,
      'path.data': join(directory, 'data'),
      'path.logs': join(directory, 'logs'),
      'cluster.routing.allocation.disk.threshold_enabled': false,
    };
    const command = [
      join(environmentPath, 'libexec/opensearch/bin/opensearch'),
      ...Object.entries(settings).map(([key, value]) => `-E${key}=${value}`),
    ];
    const env = {
      PATH: process.env.PATH,
      OPENSEARCH_JAVA_HOME: join(environmentPath, 'lib/jvm'),
      OPENSEARCH_PATH_CONF: join(directory, 'config'),
      OPENSEARCH_JAVA_OPTS: '-Xms512m -Xmx512m -XX:TieredStopAtLevel=1',
    };
    const server = (this.server = spawn(
      'setpriv',
      ['--reuid=nobody', '--regid=nogroup', '--clear-groups', ...command],
      { env, cwd: directory },
    ));
    let outputTail = '';
    for (const stream of [server.stdout, server.stderr])
      stream.on('data', (text) => (outputTail = (outputTail + text).slice(-4000)));
    const isUp = (): Promise<boolean> =>
      fetch(`${this.url}/_cluster/health?wait_for_status=yellow`).then(
        ({ ok }) => ok,
        () => false,
      );
    while (!(await isUp())) {
      if (server.exitCode !== null) throw new Error(`OpenSearch did not start: ${outputTail}`);
      await sleep(250);
    }
  }

  async sendRequest<Reply>(method: string, path: string, body?: object): Promise<Reply> {
    const response = await fetch(`${this.url}/${path}`, {
      method,
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(await response.text());
    return (await response.json()) as Reply;
  }

  async kill(): Promise<void> {
    if (this.server?.kill('SIGKILL')) await once(this.server, 'exit');
  }

  async remove(): Promise<void> {
    await this.kill();
    rmSync(this.directory, { recursive: true });
  }
}
