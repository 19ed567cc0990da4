// Two ordinary users share the scanner of a root service.
import {
  appendFileSync,
  chownSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { EICAR, createInertElf } from '../support/samples.ts';
import { isLinux, isRoot, parseLines } from '../support/sandbox.ts';
import { getUserPrefix, ServiceSandbox } from '../support/service.ts';
import { createZip } from '../support/zip.ts';

const [ALICE_UID, BOB_UID] = [61_001, 61_002];
const [MB, GB] = [2 ** 20, 2 ** 30];

async function startService(settings: object = { processes: { enabled: false } }) {
  const sandbox = new ServiceSandbox(settings);
  for (const uid of [ALICE_UID, BOB_UID]) {
    mkdirSync(join(sandbox.watchedDirectory, String(uid)));
    chownSync(join(sandbox.watchedDirectory, String(uid)), uid, uid);
  }
  await sandbox.start();
  const createFile = (uid: number, name: string, content: string | Buffer, size = content.length) => {
    const [temporaryPath, path] = [
      join(sandbox.rootDirectory, 'draft'),
      join(sandbox.watchedDirectory, String(uid), name),
    ];
    writeFileSync(temporaryPath, content);
    truncateSync(temporaryPath, size);
    chownSync(temporaryPath, uid, uid);
    renameSync(temporaryPath, path);
    return path;
  };
  /** Returns how many scans were recorded between the creation of the user's EICAR file and its own scan. */
  const countScansBeforeAlert = async (uid: number) => {
    const { file } = await sandbox.waitForAlert(`path:${createFile(uid, 'eicar.com', EICAR)}`);
    const events = await sandbox.listEvents(`path:${file!.path}`);
    const [firstSequence, lastSequence] = [events.at(-1)!.event.sequence, events[0].event.sequence];
    return (await sandbox.listEvents('action:scan')).filter(
      ({ event }) => event.sequence > firstSequence && event.sequence < lastSequence,
    ).length;
  };
  return { sandbox, createFile, countScansBeforeAlert };
}

describe.runIf(isLinux && isRoot)('the scanner of a service', () => {
  test("large files delay no small file, and one that is deleted unscanned is in its owner's gap", async () => {
    const { sandbox, createFile, countScansBeforeAlert } = await startService();
    for (const name of ['a', 'b']) createFile(ALICE_UID, name, createInertElf(), 4 * GB - MB);
    const queuedPath = createFile(ALICE_UID, 'queued', createInertElf(), 4 * GB);
    await sandbox.waitForEvent(`path:${queuedPath}`);
    expect([await countScansBeforeAlert(BOB_UID), await countScansBeforeAlert(ALICE_UID)]).toEqual([0, 0]);
    rmSync(queuedPath);
    expect(await sandbox.waitForEvent('action:gap')).toMatchObject({ file: { path: queuedPath }, picket: { lost: 1 } });
    const listGaps = async (uid: number) =>
      parseLines((await sandbox.runCliAsUser(uid, 'events', 'action:gap', '--json')).stdout);
    expect([(await listGaps(ALICE_UID)).length, (await listGaps(BOB_UID)).length]).toEqual([1, 0]);
  });

  test("one user's small files that are slow to scan do not go ahead of another's", async () => {
    const { sandbox, createFile, countScansBeforeAlert } = await startService();
    const zipBomb = createZip({ 'a.js': { content: Buffer.alloc(10 * MB), copyCount: 200 } });
    for (let index = 0; index < 40; index++) createFile(ALICE_UID, `bomb-${index}`, zipBomb, zipBomb.length + index);
    await sandbox.waitForEvent('file:bomb-39');
    expect(await countScansBeforeAlert(BOB_UID)).toBe(0);
  });

  test("one user's many executables are all scanned, in turns with another's", async () => {
    const { sandbox, createFile, countScansBeforeAlert } = await startService();
    for (let index = 0; index < 1200; index++) createFile(ALICE_UID, `script-${index}`, `#!/bin/sh\n# ${index}\n`);
    expect(await countScansBeforeAlert(BOB_UID)).toBeLessThan(50);
    await expect.poll(async () => (await sandbox.listEvents('action:scan')).length).toBe(1201);
  });

  test('a growing download is not read again after each write', async () => {
    const { sandbox, createFile } = await startService();
    const size = 40 * MB;
    const countReadBytes = () => Number(/rchar: (\d+)/.exec(readFileSync(`/proc/${sandbox.agent.pid}/io`, 'utf8'))![1]);
    const initialBytes = countReadBytes();
    const path = createFile(ALICE_UID, 'download', '#!/bin/sh\n', size);
    for (let count = 0; count < 40; count++) await sleep(75).then(() => appendFileSync(path, '#'));
    await expect.poll(async () => (await sandbox.listEvents('action:scan'))[0]?.file?.size).toBe(size + 40);
    expect(countReadBytes() - initialBytes).toBeLessThan(3 * size);
  });

  test("one user's large running programs do not delay the scan of another's", async () => {
    const { sandbox } = await startService({});
    const runProgram = async (uid: number, name: string, size?: number) => {
      const path = join(sandbox.rootDirectory, name);
      writeFileSync(path, readFileSync('/bin/sleep'), { mode: 0o755 });
      if (size) truncateSync(path, size);
      await sandbox.run(...getUserPrefix(uid), path, '60');
    };
    for (const name of ['large-1', 'large-2']) await runProgram(ALICE_UID, name, 4 * GB);
    await sandbox.waitForEvent('name:large-2');
    await runProgram(BOB_UID, 'small');
    await sandbox.waitForEvent('action:scan file:small');
    expect(await sandbox.listEvents('action:scan file:large-*')).toEqual([]);
  });
});
