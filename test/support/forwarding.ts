import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { PicketRecord, Stored } from '../../electron/protocol/events/record.ts';
import type { RequestHandler } from './file-server.ts';
import { createTemporaryDirectory } from './temporary-directory.ts';
import { terminateProcess, Sandbox } from './sandbox.ts';

export type ReceivedRecord = Stored & {
  event: { id: string };
  agent: { id: string };
  picket?: Record<string, unknown>;
};

export const hasOpenssl = !spawnSync('openssl', ['version']).error;

/** Creates a self-signed certificate for `subjectAltNames`. */
export function createCertificate(subjectAltNames = 'IP:127.0.0.1') {
  const directory = createTemporaryDirectory();
  const [certFile, keyFile] = [join(directory, 'cert.pem'), join(directory, 'key.pem')];
  const requestArguments = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test'.split(' ');
  execFileSync(
    'openssl',
    [...requestArguments, '-addext', `subjectAltName=${subjectAltNames}`, '-keyout', keyFile, '-out', certFile],
    {
      stdio: 'ignore',
    },
  );
  return { certFile, keyFile, cert: readFileSync(certFile), key: readFileSync(keyFile) };
}

export function createCollectingHandler(receivedRecords: ReceivedRecord[]): RequestHandler {
  return (_request, response, body) => {
    receivedRecords.push(...JSON.parse(body));
    response.end();
  };
}

export function createSecretFile(text: string) {
  const path = join(createTemporaryDirectory(), 'secret');
  writeFileSync(path, text);
  return path;
}

/** Process start events whose messages are `start 0`, `start 1` and so on. */
export function createNumberedEvents(firstNumber: number, count: number): PicketRecord[] {
  const now = new Date().toISOString();
  return Array.from({ length: count }, (_, index) => ({
    '@timestamp': now,
    event: { kind: 'event', category: 'process', action: 'start' },
    message: `start ${firstNumber + index}`,
    host: { name: 'desk' },
    user: { name: 'user' },
    process: {
      pid: firstNumber + index,
      entity_id: `${firstNumber + index}-1`,
      name: 'make',
      start: now,
      executable: '/usr/bin/make',
      command_line: `make -C /src/${firstNumber + index} all`,
    },
  }));
}

export function extractEventNumbers(records: { message: string }[]) {
  return records.filter(({ message }) => message.startsWith('start ')).map(({ message }) => Number(message.slice(6)));
}

export const createRange = (count: number) => Array.from({ length: count }, (_, index) => index);

/** A sandbox with the process sensor disabled, which flushes forwarded records every second. */
export class ForwardingSandbox extends Sandbox {
  constructor(destinations: object[], forwardSettings: object = {}, settings: object = {}) {
    super();
    for (const name of Object.keys(this.env)) if (/_proxy$/i.test(name)) delete this.env[name];
    this.configureForwarding(destinations, forwardSettings, settings);
  }

  configureForwarding(destinations: object[], forwardSettings: object = {}, settings: object = {}) {
    this.writeSettings({
      processes: { enabled: false },
      forward: { to: destinations, flush_seconds: 1, ...forwardSettings },
      ...settings,
    });
  }

  async importRecords(records: PicketRecord[]) {
    const connection = (await this.connect())!;
    for (let offset = 0; offset < records.length; offset += 500)
      await connection.call('importRecords', { records: records.slice(offset, offset + 500) });
    connection.close();
  }

  async getForwardingStatus() {
    return (await this.getStatus())?.forwarding?.[0];
  }

  async waitUntilForwarded(timeoutMs = 30_000) {
    await expect
      .poll(() => this.getForwardingStatus(), { timeout: timeoutMs })
      .toMatchObject({ lag: 0, state: 'running' });
  }
}

/** Sends `count` events, and kills first the receiver and then the agent during delivery. */
export async function streamWithKills(count: number, destination: object, restartReceiver: () => Promise<void>) {
  const sandbox = await new ForwardingSandbox([]).start();
  await sandbox.importRecords(createNumberedEvents(0, count));
  sandbox.configureForwarding([destination]);
  const waitForLagBelow = async (fraction: number) => {
    let lag = Infinity;
    await expect
      .poll(async () => (lag = (await sandbox.getForwardingStatus())?.lag ?? Infinity), {
        timeout: 120_000,
        interval: 20,
      })
      .toBeLessThan(fraction * count);
    return lag;
  };
  const lags = [await waitForLagBelow(0.85)];
  await restartReceiver();
  lags.push(await waitForLagBelow(0.4));
  await terminateProcess(sandbox.agent, 'SIGKILL');
  await (await sandbox.start()).waitUntilForwarded(120_000);
  expect([Math.min(...lags) > 0, (await sandbox.getForwardingStatus())?.lost]).toEqual([true, 0]);
  return sandbox;
}
