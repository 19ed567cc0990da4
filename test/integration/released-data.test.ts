// Data stored by an earlier release must load without loss in this build.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { deserialize } from 'node:v8';
import Sqlite from 'better-sqlite3';
import { describe, expect, test } from 'vitest';
import { getEntryPoint, locateInstance, getPackagePath } from '../../electron/instance/paths.ts';
import { PreferenceStore } from '../../electron/main/preferences.ts';
import type { Alert, ScanResult } from '../../electron/protocol/events/record.ts';
import * as scenario from '../fixtures/scenario.ts';
import { createTemporaryDirectory } from '../support/temporary-directory.ts';
import { createSyntheticExecutable } from '../support/synthetic-executable.ts';
import { createInertPe } from '../support/samples.ts';
import { isPrivileged, isRoot, parseLines, runPicket } from '../support/sandbox.ts';
import { createDirectoryWithFiles } from '../support/scanning.ts';
import { startSyntheticHost } from '../support/synthetic-host.ts';

const ARCHIVES = readdirSync(getPackagePath('test', 'fixtures')).filter((name) => name.endsWith('.tar.gz'));

function extractFixture(archive: string) {
  const rootDirectory = createTemporaryDirectory();
  // No path arguments: GNU tar on Windows reads a drive letter as a host name.
  execFileSync('tar', ['-xzf', '-'], {
    cwd: rootDirectory,
    input: readFileSync(getPackagePath('test', 'fixtures', archive)),
  });
  const dataDirectory = join(rootDirectory, 'data');
  const output = JSON.parse(readFileSync(join(rootDirectory, 'output.json'), 'utf8'));
  return {
    rootDirectory,
    data: dataDirectory,
    output,
    runCli: (...args: string[]) => runPicket([...args, '--data', dataDirectory]),
  };
}

function readModelState(dataDirectory: string, key: string) {
  const database = new Sqlite(join(dataDirectory, 'history.db'));
  const bytes = database.prepare('SELECT value FROM state WHERE key = ?').pluck().get(key) as Buffer;
  database.close();
  return deserialize(bytes);
}

describe.each(ARCHIVES)('the data in %s', (archive) => {
  test('is listed as its release listed it, and verifies', async () => {
    const { output, runCli } = extractFixture(archive);
    for (const command of scenario.RECORDED_COMMANDS) {
      expect(output[command], `${command} in the fixture`).not.toEqual([]);
      expect(parseLines((await runCli(...command.split(' '), '--json')).stdout)).toMatchObject(output[command]);
    }
    expect(parseLines((await runCli('events', 'note-7.txt', '--json')).stdout)).toHaveLength(42);
    expect(await runCli('verify')).toMatchObject({ status: 0, stderr: '' });
  });

  test('has packs and a family that still match files, and preferences that load', async () => {
    const { data: dataDirectory, runCli } = extractFixture(archive);
    const directory = createDirectoryWithFiles({
      listed: scenario.LISTED_CONTENT,
      marked: scenario.QUARANTINED_CONTENT,
      program: createInertPe(),
      variant: createSyntheticExecutable(1, { release: 1 }),
    });
    const results = parseLines<ScanResult>((await runCli('scan', directory, '--json')).stdout);
    expect(Object.fromEntries(results.map(({ file, picket }) => [file.name, picket]))).toMatchObject({
      listed: { verdict: 'malicious', indicator: 'feed' },
      marked: { verdict: 'malicious', yara: ['Marker'] },
      program: { models: { ember: expect.any(Number) } },
      variant: { family: { name: 'Kin' } },
    });

    const preferences = new PreferenceStore(locateInstance({ data: dataDirectory }), { enabled: false } as never);
    expect(preferences.applyChanges({})).toMatchObject(scenario.PREFERENCES);
  });

  // Only root can restore the file's owner, which is root.
  test.runIf(isRoot)('has a quarantined file that restores', async () => {
    const { output, runCli } = extractFixture(archive);
    const restoredPath = join(createTemporaryDirectory(), 'restored');
    await runCli('quarantine', 'restore', output['quarantine list'][0].id, '--to', restoredPath);
    expect(readFileSync(restoredPath, 'utf8')).toBe(scenario.QUARANTINED_CONTENT);
  });

  test.runIf(isPrivileged)('reports only the entry that was added while the agent was stopped', async () => {
    const { rootDirectory, output } = extractFixture(archive);
    using host = await startSyntheticHost(rootDirectory, getEntryPoint('picket'));
    for (const path of Object.keys(scenario.STARTUP_FILES)) host.appendFile(path, '# A comment.\n');
    host.appendFile('etc/crontab', '@daily root /opt/added\n');
    const stopAgent = await host.startAgent();
    await host.waitForRecord('alerts', 'detector:persistence file:crontab');
    const lastSequence = output['alerts --limit 0'][0].event.sequence;
    const alerts: Alert[] = await host.runCli('alerts', 'detector:persistence');
    await stopAgent();
    expect(
      alerts.filter(({ event }) => event.sequence! > lastSequence).map(({ picket }) => picket.persistence!.entries),
    ).toMatchObject([[{ trigger: 'cron', schedule: '@daily', user: 'root', command: '/opt/added' }]]);
  });

  test.runIf(isPrivileged)('raises nothing new in the agent, which keeps its models and exceptions', async () => {
    const { rootDirectory, data: dataDirectory, output } = extractFixture(archive);
    const [behaviourState, trafficState] = [
      readModelState(dataDirectory, 'behaviour'),
      readModelState(dataDirectory, 'traffic'),
    ];
    const forwardedPath = join(rootDirectory, 'forwarded', 'alerts.jsonl');
    const forwardedText = readFileSync(forwardedPath, 'utf8');
    using host = await startSyntheticHost(rootDirectory, getEntryPoint('picket'));
    const lastSequence = output['alerts --limit 0'][0].event.sequence;
    // Excludes anomaly alerts: this test's commands are not in the models' training data.
    const listNewAlerts = async (): Promise<Alert[]> =>
      (await host.runCli('alerts', 'NOT detector:anomaly')).filter(({ event }) => event.sequence > lastSequence);

    const stopAgent = await host.startAgent();
    expect(await host.runCli('status')).toMatchObject([{ learning: { state: 'active' }, problems: [] }]);
    // A changed file is parsed again, and its entries are compared with the stored ids.
    for (const path of Object.keys(scenario.STARTUP_FILES)) host.appendFile(path, '# A comment.\n');
    await expect
      .poll(() => host.runCli('events', 'action:modified category:file -file:motd'))
      .toHaveLength(Object.keys(scenario.STARTUP_FILES).length);
    expect(await listNewAlerts()).toEqual([]);

    rmSync(join(rootDirectory, scenario.EXPECTED_JOB.path));
    await host.waitForRecord('events', 'action:deleted file:nightly');
    host.appendFile(scenario.EXPECTED_JOB.path, scenario.EXPECTED_JOB.line);
    host.appendFile('downloads/again.sh', scenario.EXPECTED_CONTENT);
    await host.runCommand(...scenario.EXPECTED_COMMAND);
    await expect
      .poll(async () => (await listNewAlerts()).map(({ picket }) => `${picket.detector} ${picket.exception}`).sort())
      .toEqual(['persistence 1', 'rule 3', 'scan 2']);
    await stopAgent();

    // Models that were discarded and rebuilt would have other members, and other property names.
    const { knowledge } = readModelState(dataDirectory, 'behaviour');
    expect(Object.keys(knowledge)).toEqual(Object.keys(behaviourState.knowledge));
    expect(Object.keys(knowledge.process)).toEqual(Object.keys(behaviourState.knowledge.process));
    expect(knowledge.process.members[0].model).toEqual(behaviourState.knowledge.process.members[0].model);
    expect(readModelState(dataDirectory, 'traffic').knowledge.scores[0].time).toBe(
      trafficState.knowledge.scores[0].time,
    );
    const sequences = parseLines(readFileSync(forwardedPath, 'utf8').slice(forwardedText.length)).map(
      ({ event }) => event.sequence,
    );
    expect(Math.min(...sequences.filter(Boolean))).toBeGreaterThan(lastSequence);
    expect(await host.runCli('verify')).toMatchObject([{ intact: true }]);
  });
});
