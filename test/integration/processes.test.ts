import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { getPlatform, type ProcessLister, type Tracer } from '../../native/platform.ts';
import { createPortableProcessLister } from '../../native/portable/process-lister.ts';
import { ProcessContext } from '../../electron/agent/sensors/process/process-context.ts';
import { ProcessSensor } from '../../electron/agent/sensors/process/process-sensor.ts';
import { TraceHub } from '../../electron/agent/sensors/trace/trace-hub.ts';
import { ProcessTable } from '../../electron/agent/sensors/process/process-table.ts';
import { isAlert, type PicketRecord } from '../../electron/protocol/events/record.ts';
import { startHelperTrace } from '../../native/common/helper-trace.ts';
import { isLinux, Sandbox } from '../support/sandbox.ts';

test('a start is recorded with its parent and without its secrets, and nothing outside `under` is', async () => {
  const sandbox = await new Sandbox().start();
  const outOfScopeProcess = spawn(process.execPath, ['-e', 'setTimeout(()=>{},60000)', 'outsider']);
  onTestFinished(() => void outOfScopeProcess.kill());
  const pid = await sandbox.spawnIdleProcess('insider', '--password', 'hunter2');
  expect(await sandbox.waitForEvent('insider action:start')).toMatchObject({
    event: { category: 'process', action: 'start' },
    process: {
      pid,
      command_line: expect.stringContaining('insider --password [redacted]'),
      parent: { pid: sandbox.launcher.pid },
    },
  });
  await sandbox.stop();
  expect(await sandbox.listEvents('outsider')).toEqual([]);
  expect(readFileSync(join(sandbox.dataDirectory, 'history.db')).includes('hunter2')).toBe(false);
});

test('a rule raises an alert', async () => {
  const sandbox = await new Sandbox().start();
  await sandbox.spawnIdleProcess('--url', 'stratum+tcp://pool.invalid:3333');
  expect(await sandbox.waitForAlert('detector:rule')).toMatchObject({
    rule: { id: 'picket-coin-miner' },
    threat: { technique: { id: 'T1496' } },
  });
});

test('what is already running is recorded once, however often the agent starts', async () => {
  const sandbox = new Sandbox();
  await sandbox.spawnIdleProcess('resident');
  await (await sandbox.start()).stop();
  await sandbox.start();
  expect(await sandbox.listEvents('command:resident category:process')).toMatchObject([
    { event: { action: 'running' } },
  ]);
});

test('an `under` that is not running is a problem', async () => {
  const sandbox = await new Sandbox().start();
  sandbox.launcher.disconnect();
  await expect
    .poll(() => sandbox.getSensorStatus('processes'))
    .toMatchObject({ state: 'degraded', problems: [expect.stringContaining('is not running')] });
});

test.runIf(isLinux)('a later exec in the same process is seen, with its user', async () => {
  const sandbox = await new Sandbox().start();
  const pid = await sandbox.run('sh', '-c', 'sleep 0.5; exec sleep 31');
  expect(await sandbox.waitForEvent(`pid:${pid} process:sleep action:start`)).toMatchObject({
    user: { name: userInfo().username },
    process: { command_line: 'sleep 31' },
  });
});

function createProcessSensor(sandbox: Sandbox, lister: ProcessLister, tracer?: Tracer) {
  const events: PicketRecord[] = [];
  const eventSink = { recordEvents: (batch: PicketRecord[]) => void events.push(...batch), notifyStatusChange() {} };
  const context = new ProcessContext(new ProcessTable(sandbox.launcher.pid, 0), new TraceHub(() => tracer, eventSink));
  const sensor = new ProcessSensor({
    lister,
    context,
    eventSink,
    isRecording: true,
    lastRecordedStartTime: 0,
    enrichEvent: (event) => event,
  });
  onTestFinished(() => sensor.stop().then(() => context.traceHub.close()));
  return { sensor, events };
}

test('the systeminformation back end sees a start once', async () => {
  const sandbox = new Sandbox();
  const { sensor, events } = createProcessSensor(sandbox, { ...createPortableProcessLister('ps'), intervalMs: 600 });
  await expect.poll(() => sensor.getStatus().state).toBe('running');
  const firstPid = await sandbox.spawnIdleProcess('first');
  await expect.poll(() => events.some(({ process }) => process?.pid === firstPid)).toBe(true);
  const secondPid = await sandbox.spawnIdleProcess('second');
  await expect
    .poll(() => events.map(({ process }) => process?.pid))
    .toEqual([sandbox.launcher.pid, firstPid, secondPid]);
  expect(events[1].process).toMatchObject({
    command_line: expect.stringContaining('first'),
    parent: { pid: sandbox.launcher.pid },
  });
});

test('when a trace helper dies, it alerts, polls meanwhile and starts the helper again', async () => {
  const sandbox = new Sandbox();
  const helperPids: number[] = [];
  const helperCommand = [process.execPath, '-e', 'console.log(process.pid); setTimeout(() => {}, 60000)'];
  const recordHelperPid = (line: unknown) => (helperPids.push(Number(line)), []);
  const tracer: Tracer = {
    backend: 'helper',
    remediation: '',
    start: (listener) => startHelperTrace(helperCommand, recordHelperPid, listener),
  };
  const { sensor, events } = createProcessSensor(sandbox, getPlatform().createProcessLister(false), tracer);
  await expect
    .poll(() => helperPids.length > 0 && sensor.getStatus())
    .toMatchObject({ backend: 'helper', state: 'running' });

  process.kill(helperPids[0], 'SIGKILL');
  await expect.poll(() => sensor.getStatus().backend).toBe(getPlatform().createProcessLister(false).backend);
  expect(events.filter(isAlert)).toMatchObject([{ picket: { detector: 'health' } }]);
  const pid = await sandbox.spawnIdleProcess('meanwhile');
  await expect.poll(() => events.some((event) => event.process?.pid === pid)).toBe(true);
  await expect.poll(() => sensor.getStatus().backend).toBe('helper');
});

test('each program that runs is hashed and scanned once, wherever it is', async () => {
  const sandbox = await new Sandbox().start();
  await sandbox.spawnIdleProcess('one');
  await sandbox.spawnIdleProcess('two');
  await sandbox.waitForEvent('command:two');
  await sandbox.waitForEvent(`action:scan path:${process.execPath}`);
  await sandbox.stop();
  await sandbox.start();
  await sandbox.spawnIdleProcess('three');
  await sandbox.waitForEvent('command:three');
  const sha256 = createHash('sha256').update(readFileSync(process.execPath)).digest('hex');
  expect(await sandbox.listEvents(`action:scan path:${process.execPath}`)).toMatchObject([
    { file: { path: process.execPath, hash: { sha256 } }, process: { pid: expect.any(Number) } },
  ]);
});

test.runIf(isLinux)('the model trains in a worker, survives a kill, and then flags an unseen command', async () => {
  const sandbox = await new Sandbox({ learning: { days: 0, starts: 60 } }).start();
  await sandbox.run('sh', '-c', 'for i in $(seq 120); do sleep 3 & sleep 0.01; done; wait');
  await expect.poll(async () => (await sandbox.getStatus())?.learning.state).toBe('active');
  await expect
    .poll(async () => (await sandbox.listEvents('command:"sleep 3" process:sleep action:start')).length)
    .toBe(120);
  expect(await sandbox.listAlerts('detector:anomaly')).toEqual([]);

  sandbox.agent.kill('SIGKILL');
  await sandbox.start();
  expect((await sandbox.getStatus())?.learning.state).toBe('active');
  await sandbox.spawnIdleProcess('never', 'seen', 'before');
  expect((await sandbox.waitForAlert('detector:anomaly')).picket).toMatchObject({ severity: 'low', notified: false });
});
