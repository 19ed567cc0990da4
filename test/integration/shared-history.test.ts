// One user of a service must not remove, hide or delay another user's records.
import { chownSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import type { PicketRecord } from '../../electron/protocol/events/record.ts';
import { EICAR } from '../support/samples.ts';
import { isLinux, isRoot } from '../support/sandbox.ts';
import { ServiceSandbox } from '../support/service.ts';
import { createFileAlert, createUserEvents } from '../support/store.ts';
import { connectAsUser } from '../support/user-client.ts';

const [ALICE_UID, BOB_UID] = [61_001, 61_002];
const SETTINGS = { learning: { enabled: false } };

async function importRecords(sandbox: ServiceSandbox, records: PicketRecord[]) {
  const agent = (await sandbox.connect())!;
  await agent.call('importRecords', { records }).finally(() => agent.close());
}

function writeEicar(sandbox: ServiceSandbox, uid: number) {
  const temporaryPath = join(sandbox.rootDirectory, 'eicar');
  writeFileSync(temporaryPath, EICAR);
  chownSync(temporaryPath, uid, uid);
  renameSync(temporaryPath, join(sandbox.watchedDirectory, 'eicar.com'));
}

describe.runIf(isLinux && isRoot)('under a service', () => {
  test("a baseline larger than the history's size limit removes no record", async () => {
    const sandbox = new ServiceSandbox({ ...SETTINGS, retention: { megabytes: 16 } });
    const directory = join(sandbox.watchedDirectory, ...Array.from({ length: 6 }, () => 'd'.repeat(250)));
    mkdirSync(directory, { recursive: true });
    for (let index = 0; index < 4000; index++) {
      writeFileSync(join(directory, String(index)), '');
      chownSync(join(directory, String(index)), ALICE_UID, ALICE_UID);
    }
    await sandbox.start();
    await importRecords(sandbox, [createFileAlert(BOB_UID, 1, 'low')]);
    await sandbox.stop();
    await sandbox.start();
    const bobClient = connectAsUser(sandbox, BOB_UID);
    expect((await bobClient.call('cost')).result.historyBytes).toBeGreaterThan(16 * 2 ** 20);
    expect((await bobClient.call('search', { kind: 'alert', limit: 10 })).result.records).toHaveLength(1);
    expect(JSON.parse((await sandbox.runCli('verify', '--json')).stdout)).toMatchObject({ intact: true, removed: 0 });
  });

  test("a user's incidents are listed, counted and resolved however many another user has", async () => {
    const sandbox = await new ServiceSandbox(SETTINGS).start();
    const alerts = Array.from({ length: 1200 }, (_, index) => createFileAlert(ALICE_UID, index, 'critical'));
    await importRecords(sandbox, [createFileAlert(BOB_UID, 1, 'medium'), ...alerts]);
    const [aliceClient, bobClient] = [connectAsUser(sandbox, ALICE_UID), connectAsUser(sandbox, BOB_UID)];
    expect((await bobClient.call('status')).result.attention).toEqual({ incidents: 1, severity: 'medium' });
    expect((await aliceClient.call('status')).result.attention).toEqual({ incidents: 1200, severity: 'critical' });
    expect((await aliceClient.call('review', { state: 'resolved', through: 10_000 })).result).toBe(1200);
    expect((await bobClient.call('incidents', { state: 'open', limit: 10 })).result).toMatchObject([
      { alert: { file: { uid: String(BOB_UID) } } },
    ]);
  });

  test("responses and notes share a quota, which is each user's own", async () => {
    const sandbox = await new ServiceSandbox(SETTINGS).start();
    const alert = createFileAlert(ALICE_UID, 1);
    await importRecords(sandbox, [alert]);
    const [aliceClient, bobClient] = [connectAsUser(sandbox, ALICE_UID), connectAsUser(sandbox, BOB_UID)];
    const response = { action: 'file-quarantined', file: { path: `/${'x'.repeat(30_000)}/file` } };
    const replies = [];
    for (let index = 0; index < 200; index++) replies.push(await aliceClient.call('recordResponse', response));
    for (let index = 0; index < 10; index++)
      replies.push(await aliceClient.call('note', { incident: alert.picket.incident, text: 'x'.repeat(4000) }));
    expect([replies[0].error, replies[199].error, replies[209].error]).toEqual([
      undefined,
      expect.stringContaining('quota'),
      expect.stringContaining('quota'),
    ]);
    expect(await bobClient.call('recordResponse', response)).toMatchObject({ result: null });
  });

  test("expensive searches do not delay another user's alert, and end when their client disconnects", async () => {
    const sandbox = await new ServiceSandbox(SETTINGS).start();
    await importRecords(sandbox, createUserEvents(String(ALICE_UID), 1000, 2000));
    const [aliceClient, bobClient] = [connectAsUser(sandbox, ALICE_UID), connectAsUser(sandbox, BOB_UID)];
    await Promise.all([aliceClient.call('status'), bobClient.call('status')]);
    const query = Array.from({ length: 250 }, (_, index) => `-a*z${index}`).join(' ');
    const searchCompletion = Promise.all(
      Array.from({ length: 30 }, () => aliceClient.call('histogram', { query, bars: 10, exact: true })),
    );
    writeEicar(sandbox, BOB_UID);
    const waitForAlert = async () => {
      while ((await bobClient.call('status')).result.attention.incidents === 0) await sleep(20);
      return 'alert';
    };
    expect(await Promise.race([waitForAlert(), searchCompletion, sleep(10_000, 'timeout', { ref: false })])).toBe(
      'alert',
    );

    await aliceClient.disconnect();
    const getCpuSeconds = async () => (await bobClient.call('cost')).result.processorSeconds;
    const startSeconds = await getCpuSeconds();
    await sleep(500);
    expect((await getCpuSeconds()) - startSeconds).toBeLessThan(0.1);
  });
});
