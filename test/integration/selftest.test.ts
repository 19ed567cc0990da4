import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { SelfTestResult } from '../../electron/protocol/selftest.ts';
import { isPrivileged, parseLines, Sandbox } from '../support/sandbox.ts';

async function runSelftest(sandbox: Sandbox) {
  const { status, stdout } = await sandbox.runCli('selftest', '--json');
  const results = parseLines<SelfTestResult>(stdout);
  const passedDetectors = results.filter(({ arrived }) => arrived).map(({ detector }) => detector);
  return {
    status,
    passedDetectors,
    resultsByDetector: Object.fromEntries(results.map((result) => [result.detector, result])),
  };
}

test('no detector passes the self-test while the agent is stopped or paused', async () => {
  const sandbox = new Sandbox();
  const stoppedResult = await runSelftest(sandbox);
  expect(stoppedResult).toMatchObject({ status: 1, passedDetectors: [] });
  expect(stoppedResult.resultsByDetector.agent.problems).toEqual([expect.stringContaining('not running')]);
  await sandbox.start();
  await sandbox.runCli('pause');
  const pausedResult = await runSelftest(sandbox);
  expect(pausedResult).toMatchObject({ status: 1, passedDetectors: [] });
  expect(pausedResult.resultsByDetector.scan.problems).toEqual([expect.stringContaining('paused')]);
});

test('the self-test fails the detectors that the running agent has off, and names disabled rules', async () => {
  const sandbox = await new Sandbox({
    ransomware: { enabled: false },
    learning: { enabled: false },
    rules: { disabled: ['picket-password-guessing'] },
  }).start();
  const { status, passedDetectors, resultsByDetector } = await runSelftest(sandbox);
  expect([status, passedDetectors]).toEqual([1, ['scan', 'indicator', 'integrity', 'health', 'agent']]);
  expect(resultsByDetector.ransomware.problems).toEqual([expect.stringContaining('ransomware.enabled')]);
  expect(resultsByDetector.rule.limits).toContainEqual(expect.stringContaining('picket-password-guessing'));
});

test('the self-test fails the file detectors when a pattern excludes every watched directory', async () => {
  const sandbox = new Sandbox();
  const watchRoots = [sandbox.watchedDirectory, { path: sandbox.integrityDirectory, integrity: true }];
  sandbox.writeSettings({ files: { watch: watchRoots, exclude: ['*'] } });
  await sandbox.start();
  const { status, passedDetectors } = await runSelftest(sandbox);
  expect(status).toBe(1);
  expect(passedDetectors.filter((detector) => ['scan', 'integrity', 'ransomware', 'agent'].includes(detector))).toEqual(
    [],
  );
});

test.runIf(isPrivileged)('every detector passes the self-test when all sensors are on', async () => {
  const sandbox = new Sandbox();
  const logFile = join(sandbox.rootDirectory, 'auth.log');
  writeFileSync(logFile, '');
  sandbox.writeSettings({ persistence: {}, network: { interfaces: ['lo'] }, logins: { file: logFile } });
  await sandbox.start();
  const { status, resultsByDetector } = await runSelftest(sandbox);
  expect([Object.values(resultsByDetector).filter(({ arrived }) => !arrived), status]).toEqual([[], 0]);
});
