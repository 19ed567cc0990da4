import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parsePowerShellDetails, parsePsDetails } from '../../../native/portable/process-lister.ts';
import { ProcessTable } from '../../../electron/agent/sensors/process/process-table.ts';
import { parseStat } from '../../../native/linux/procfs.ts';
import { parseSocketTable } from '../../../native/linux/sockets.ts';
import { sortParentsFirst } from '../../../native/common/process-list-differ.ts';

const createFork = (pid: number, parentPid: number, start: number) => ({
  type: 'process' as const,
  pid,
  parentPid,
  start,
});
const createObservation = (pid: number, parentPid: number, start: number, name = `p${pid}`) => ({
  ...createFork(pid, parentPid, start),
  getDetails: () => ({ name }),
});

test('no process name confuses the stat parser', async () => {
  await fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(')', '(', ' ', 'Z', '1', '\n') }), (command) => {
      const text = `42 (${command}) S 7 42 42 0 -1 4194304 0 0 0 0 0 0 0 0 20 0 1 0 9876 0 0 0 11 22 33 0`;
      expect(parseStat(text)).toMatchObject({ command, parentPid: 7, startTicks: 9876, isZombie: false });
    }),
  );
});

test('`under` admits descendants in any order, and reads nothing of others', async () => {
  const outOfScopeProcess = { ...createFork(20, 1, 1), getDetails: () => expect.unreachable() };
  const observations = [
    createObservation(12, 11, 3),
    outOfScopeProcess,
    createObservation(11, 10, 2),
    createObservation(10, 1, 1),
    createObservation(99, 10, 4),
    createObservation(100, 99, 5),
  ];
  await fc.assert(
    fc.property(fc.shuffledSubarray(observations, { minLength: observations.length }), (snapshot) => {
      const events = new ProcessTable(10, 99).mergeSnapshot(sortParentsFirst(snapshot), 0, 9);
      expect(events.map(({ process }) => process!.pid)).toEqual([10, 11, 12]);
    }),
  );
});

test('a reused pid inherits neither scope, identity nor children', () => {
  const table = new ProcessTable(10, 99);
  table.mergeSnapshot([createObservation(10, 1, 1)], 0, 2);
  expect([
    table.observeProcess(createObservation(10, 1, 50), 0),
    table.observeProcess(createObservation(11, 10, 51), 0),
    table.getActor(10),
  ]).toEqual([undefined, undefined, undefined]);
  expect(table.isRootMissing).toBe(true);

  const [, orphan] = new ProcessTable(undefined, 99).mergeSnapshot(
    [createObservation(5, 0, 100), createObservation(6, 5, 20)],
    0,
    200,
  );
  expect(orphan.process).toMatchObject({ pid: 6, parent: undefined });
});

test('lineage outlives exits, and passes through forks', () => {
  const table = new ProcessTable(undefined, 99);
  table.mergeSnapshot([createObservation(1, 0, 1, 'sshd')], 0, 1);
  table.observeProcess(createObservation(2, 1, 2, 'bash'), 0);
  expect(table.observeProcess(createFork(3, 2, 3), 0)).toBeUndefined();
  expect(table.recordExit(2, 4, 7)).toMatchObject({ message: 'bash ended with status 7', process: { exit_code: 7 } });
  expect(table.observeProcess(createObservation(4, 3, 5, 'nc'), 0)?.process?.ancestors).toEqual([
    'bash (3)',
    'bash (2)',
    'sshd (1)',
  ]);
  expect(table.getActor(2)?.process.name).toBe('bash');
});

test('the process table stays bounded however many processes start and exit', () => {
  const table = new ProcessTable(undefined, 0);
  for (let pid = 1; pid <= 20_000; pid++) {
    table.observeProcess(createObservation(pid, pid - 1, pid), 0);
    table.recordExit(pid, pid + 1, 0);
  }
  expect([table.getActor(10_000), table.getActor(20_000)?.process.ancestors?.length]).toEqual([undefined, 16]);
});

test("systeminformation's rows for Windows and macOS", () => {
  const windowsRow = { name: 'cmd.exe', command: 'cmd /c dir', params: '', path: 'C:\\Windows\\cmd.exe', user: '' };
  expect(parsePowerShellDetails(windowsRow as never)).toEqual({
    name: 'cmd.exe',
    executable: 'C:\\Windows\\cmd.exe',
    commandLine: 'cmd /c dir',
  });
  const macRow = { name: 'curl', command: 'curl', params: '-s x', path: '/usr/bin', user: 'alice' };
  expect(parsePsDetails(macRow as never)).toEqual({
    name: 'curl',
    executable: '/usr/bin/curl',
    commandLine: '/usr/bin/curl -s x',
    user: 'alice',
  });
});

test("/proc/net's addresses, of both families", () => {
  const formatSocketRow = (local: string, remote: string, state: string, inode: number) =>
    `  0: ${local} ${remote} ${state} 0:0 0:0 0 1000 0 ${inode} 1\n`;
  const text = `heading\n${formatSocketRow('0100007F:0016', '00000000:0000', '0A', 1)}${formatSocketRow('B80D0120000000000000000001000000:C000', '0000000000000000FFFF0000010200C0:01BB', '01', 2)}${formatSocketRow('0100007F:0016', '0100007F:C001', '06', 0)}`;
  expect(parseSocketTable(text, 'tcp')).toEqual([
    { transport: 'tcp', id: '1', local: { ip: '127.0.0.1', port: 22 } },
    { transport: 'tcp', id: '2', local: { ip: '2001:db8::1', port: 49_152 }, remote: { ip: '192.0.2.1', port: 443 } },
  ]);
});
