// Fast fault-injection tests. `npm run soak` runs the full set with a real disk and clock.
import { once } from 'node:events';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ClockMonitor } from '../../electron/agent/runtime/clock-monitor.ts';
import { toJsonLine } from '../../electron/instance/json-lines.ts';
import { PROTOCOL_VERSION } from '../../electron/protocol/rpc/messages.ts';
import { DAY_MS } from '../../electron/common/time.ts';
import { isLinux, runPicket, Sandbox, WITHOUT_FILE_PRIVILEGES } from '../support/sandbox.ts';

function makeReadOnly(directory: string) {
  chmodSync(directory, 0o500);
  onTestFinished(() => chmodSync(directory, 0o700));
}

test.runIf(isLinux)('a read-only data directory is reported, and the problem clears once it is writable', async () => {
  const sandbox = await new Sandbox().start(WITHOUT_FILE_PRIVILEGES);
  const getProblems = async () => (await sandbox.getStatus())?.problems;
  makeReadOnly(sandbox.dataDirectory);
  writeFileSync(join(sandbox.integrityDirectory, 'meanwhile'), '');
  await expect.poll(getProblems).toEqual([expect.stringMatching(/cannot sign its history in .*: permission denied/)]);
  await sandbox.waitForAlert('meanwhile');
  chmodSync(sandbox.dataDirectory, 0o700);
  writeFileSync(join(sandbox.integrityDirectory, 'afterwards'), '');
  await expect.poll(getProblems).toEqual([]);
  expect((await sandbox.runCli('verify')).status).toBe(0);
});

test.runIf(isLinux)('commands on a read-only data directory name the cause', async () => {
  const sandbox = await new Sandbox().start();
  await sandbox.stop();
  makeReadOnly(sandbox.dataDirectory);
  for (const command of ['agent', 'events'])
    expect(await runPicket([command, ...sandbox.cliOptions], WITHOUT_FILE_PRIVILEGES)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('its folder is read-only'),
    });
});

test('a client that sends requests and never reads is dropped, and the others are served', async () => {
  const sandbox = await new Sandbox().start();
  const event = { kind: 'event', category: 'host', action: 'large' } as const;
  const agent = (await sandbox.connect())!;
  await agent.call('importRecords', {
    records: [{ '@timestamp': new Date().toISOString(), event, message: 'x'.repeat(2 ** 20) }],
  });
  const socket = connect({ path: readFileSync(join(sandbox.dataDirectory, 'agent.endpoint'), 'utf8') }).on(
    'error',
    () => {},
  );
  await once(socket.pause(), 'connect');
  const request = { id: 1, version: PROTOCOL_VERSION, method: 'search', params: { query: 'action:large', limit: 1 } };
  socket.write(toJsonLine(request).repeat(80));
  await sandbox.waitForEvent('action:client-dropped');
  expect((await agent.call('status', {})).ready).toBe(true);
  agent.close();
  socket.destroy();
});

test('a clock jump is reported once, and a small correction is ignored', () => {
  const clockMonitor = new ClockMonitor();
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const getMessageAfterJump = (jumpMs: number) => {
    vi.setSystemTime(Date.now() + jumpMs);
    return clockMonitor.detectClockChange()?.message;
  };
  expect([30_000, 400 * DAY_MS, 0, -DAY_MS].map(getMessageAfterJump)).toEqual([
    undefined,
    expect.stringContaining('set forward'),
    undefined,
    expect.stringContaining('set back'),
  ]);
});
