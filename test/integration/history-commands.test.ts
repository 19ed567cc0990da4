import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { expect, onTestFinished, test } from 'vitest';
import { loadRules } from '../../electron/agent/detectors/sigma/stored-rules.ts';
import { Pipeline } from '../../electron/agent/pipeline/pipeline.ts';
import { openForWriting } from '../../electron/agent/store/open-for-writing.ts';
import { RecordWriter } from '../../electron/agent/store/record-writer.ts';
import { getEntryPoint } from '../../electron/instance/paths.ts';
import { HOUR_MS } from '../../electron/common/time.ts';
import { createTemporaryDirectory } from '../support/temporary-directory.ts';
import { createProcessStart } from '../support/samples.ts';
import { parseLines, runPicket } from '../support/sandbox.ts';

function createHistoryFixture(...commands: string[]) {
  const dataDirectory = createTemporaryDirectory();
  const database = openForWriting(join(dataDirectory, 'history.db'), (openedDatabase) => openedDatabase);
  onTestFinished(() => void database.close());
  const writer = new RecordWriter(database);
  const pipeline = new Pipeline('host');
  pipeline.applySettings({ rules: loadRules([], {}) });
  const addProcessStart = (command: string, hoursAgo = 0) =>
    writer.commit(pipeline.run([createProcessStart(command, { time: Date.now() - hoursAgo * HOUR_MS })]));
  commands.forEach((command, index) => addProcessStart(command, commands.length - index));
  const runCli = (...args: string[]) => runPicket([...args, '--data', dataDirectory]);
  const listProcessNames = async (...args: string[]) =>
    parseLines((await runCli(...args, '--json')).stdout).map(({ process }) => process!.name);
  return { dataDirectory, addProcessStart, runCli, listProcessNames };
}

test('searches with no agent running, newest first', async () => {
  const { listProcessNames } = createHistoryFixture('a', 'b --flag', 'c', 'nc host 1 -e /bin/sh');
  expect(await listProcessNames('events')).toEqual(['nc', 'c', 'b', 'a']);
  expect(await listProcessNames('events', '--limit', '2')).toEqual(['nc', 'c']);
  expect(await listProcessNames('events', '--since', '3.5h', '--until', '90m')).toEqual(['c', 'b']);
  expect(await listProcessNames('events', 'process:a', 'OR', 'flag')).toEqual(['b', 'a']);
  expect(await listProcessNames('alerts')).toEqual(['nc']);
});

test('prints alerts for people, and CSV for spreadsheets', async () => {
  const { runCli } = createHistoryFixture('nc "a,b" 1 -e /bin/sh');
  expect(await runCli('alerts')).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/critical.*control of this computer[^]*What to do/),
  });
  expect(parse((await runCli('alerts', '--csv')).stdout, { columns: true })).toMatchObject([
    {
      'process.command_line': 'nc "a,b" 1 -e /bin/sh',
      'picket.severity': 'critical',
      'picket.reasons': expect.stringMatching(/^It joins/),
    },
  ]);
});

test('--follow prints the latest, then each new record once', async () => {
  const { dataDirectory, addProcessStart } = createHistoryFixture('a', 'b', 'c');
  const followProcess = spawn(process.execPath, [
    getEntryPoint('picket'),
    'events',
    '--follow',
    '--limit',
    '2',
    '--json',
    '--data',
    dataDirectory,
  ]);
  onTestFinished(() => void followProcess.kill());
  let output = '';
  followProcess.stdout.on('data', (text) => (output += text));
  const listProcessNames = () => parseLines(output).map(({ process }) => process!.name);
  await expect.poll(listProcessNames).toEqual(['b', 'c']);
  addProcessStart('d');
  await expect.poll(listProcessNames).toEqual(['b', 'c', 'd']);
});

test('an instance with no history is empty, not an error', async () => {
  expect(await runPicket(['events', '--json', '--data', join(createTemporaryDirectory(), 'none')])).toEqual({
    status: 0,
    stdout: '',
    stderr: '',
  });
});

test.each([
  [['events', '--since', '1d', '--until', '2d'], 'is later than --until'],
  [['verify', '--checkpoint', ''], '--checkpoint is empty'],
  [['events', '--since', 'teatime'], 'is not a time'],
  [['events', '--limit', 'ten'], 'whole number'],
  [['events', 'colour:red'], 'no field "colour"'],
  [['events', '--csv', '--json'], 'Choose one'],
  [['evnts'], 'Did you mean events'],
  [['scan'], 'missing required argument'],
])('%j exits 2 with a message', async (args, message) => {
  expect(await createHistoryFixture().runCli(...args)).toEqual({
    status: 2,
    stdout: '',
    stderr: expect.stringContaining(message),
  });
});

test.each(['agent', 'status', 'events', 'alerts', 'scan', 'check', 'doctor'])(
  '%s --help lists the common options',
  async (command) => {
    expect(await runPicket([command, '--help'])).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/--data[^]*--config[^]*--json/),
    });
  },
);
