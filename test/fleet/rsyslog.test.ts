import { spawn, type ChildProcess } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createTemporaryDirectory } from '../support/temporary-directory.ts';
import {
  createCertificate,
  ForwardingSandbox,
  createNumberedEvents,
  extractEventNumbers,
  streamWithKills,
  createRange,
  type ReceivedRecord,
} from '../support/forwarding.ts';
import { terminateProcess } from '../support/sandbox.ts';

const PORT = 16514;

/** Runs rsyslogd, which writes the parsed fields of each message to a new log file at each start. */
class Rsyslog {
  readonly destination: object;
  private readonly directory = createTemporaryDirectory();
  private readonly inputConfig: string;
  private server!: ChildProcess;
  private startCount = 0;

  constructor(scheme: string) {
    const { certFile, keyFile } = createCertificate();
    this.destination = { type: 'syslog', url: `${scheme}://127.0.0.1:${PORT}`, ca_file: certFile };
    this.inputConfig =
      scheme === 'tcp'
        ? 'module(load="imtcp")'
        : `global(defaultNetstreamDriverCAFile="${certFile}" defaultNetstreamDriverCertFile="${certFile}" defaultNetstreamDriverKeyFile="${keyFile}")
           module(load="imtcp" streamDriver.name="ossl" streamDriver.mode="1" streamDriver.authMode="anon")`;
    this.start();
    onTestFinished(async () => {
      await terminateProcess(this.server, 'SIGKILL');
    });
  }

  async restart() {
    await terminateProcess(this.server, 'SIGKILL');
    this.start();
  }

  /** Omits the last line of each file, which a kill may have truncated. */
  readMessages() {
    const files = readdirSync(this.directory).filter((name) => name.endsWith('.log'));
    const lines = files
      .sort()
      .flatMap((name) => readFileSync(join(this.directory, name), 'utf8').split('\n').slice(0, -1));
    return lines.map((line) => ({
      header: line.slice(0, line.indexOf(' {')),
      ...(JSON.parse(line.slice(line.indexOf('{'))) as ReceivedRecord),
    }));
  }

  private start() {
    const configPath = join(this.directory, 'rsyslog.conf');
    writeFileSync(
      configPath,
      `${this.inputConfig}
       template(name="parsed" type="string" string="%protocol-version% %syslogfacility% %syslogseverity-text% %hostname% %app-name% %msgid% %msg%\\n")
       ruleset(name="picket") { action(type="omfile" file="${this.directory}/${++this.startCount}.log" template="parsed") }
       input(type="imtcp" address="127.0.0.1" port="${PORT}" ruleset="picket")`,
    );
    this.server = spawn('/usr/sbin/rsyslogd', ['-n', '-iNONE', '-f', configPath], { stdio: 'ignore' });
  }
}

test.each(['tls', 'tcp'])(
  '100,000 events all arrive over %s, though rsyslog and the agent are each killed',
  async (scheme) => {
    const rsyslog = new Rsyslog(scheme);
    await (await streamWithKills(100_000, rsyslog.destination, () => rsyslog.restart())).stop();
    await expect.poll(() => rsyslog.readMessages().at(-1)?.event.action, { interval: 500 }).toBe('agent-stopped');
    const messages = rsyslog.readMessages();
    const distinctMessages = [...new Map(messages.map((message) => [message.event.id, message])).values()];
    expect(extractEventNumbers(distinctMessages).sort((a, b) => a - b)).toEqual(createRange(100_000));
    console.log(`${scheme}: ${messages.length - distinctMessages.length} messages arrived more than once.`);
  },
);

test('hostile and oversized text stays inside one message of JSON', async () => {
  const rsyslog = new Rsyslog('tcp');
  const sandbox = await new ForwardingSandbox([rsyslog.destination]).start();
  const [event] = createNumberedEvents(0, 1);
  const forgedMessage = 'é\n42 <0>1 - evil - - - - forged\0\u202e';
  await sandbox.importRecords([
    { ...event, message: forgedMessage, host: { name: 'two words\n' } },
    { ...event, process: { ...event.process!, command_line: '😀'.repeat(50_000) } },
  ]);
  await expect
    .poll(() => rsyslog.readMessages().filter(({ event }) => event.category === 'process'))
    .toMatchObject([
      { header: '1 13 info two_words_ picket event', message: forgedMessage },
      { message: 'start 0', process: { name: 'make' }, picket: { truncated: true } },
    ]);
});
