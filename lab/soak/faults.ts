// Each fault injects a failure, waits until it is reported, and clears it. It returns the agent's message.
import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { toJsonLine } from '../../electron/instance/json-lines.ts';
import { PROTOCOL_VERSION } from '../../electron/protocol/rpc/messages.ts';
import { SECOND_MS } from '../../electron/common/time.ts';
import { waitUntil, type SoakHarness } from './soak-harness.ts';

const FAULT_DURATION_MS = 25 * SECOND_MS;

/** `triggerAlert` causes an alert, which must be stored despite the fault. */
type Fault = (harness: SoakHarness, triggerAlert: () => void, afterSequence: number) => Promise<string>;

async function sustainFault(
  triggerAlert: () => void,
  reportPromise: Promise<string>,
  clearFault: () => void,
): Promise<string> {
  try {
    const message = await reportPromise;
    await sleep(FAULT_DURATION_MS);
    triggerAlert();
    await sleep(SECOND_MS);
    return message;
  } finally {
    clearFault();
  }
}

function createClockFault(offset: string, direction: string): Fault {
  return async (harness, triggerAlert, afterSequence) => {
    harness.setClock(offset);
    return sustainFault(triggerAlert, harness.waitForMessage(`action:clock-changed ${direction}`, afterSequence), () =>
      harness.setClock('+0'),
    );
  };
}

export const FAULTS: Record<string, Fault> = {
  'full disk': async (harness, triggerAlert) => {
    const fillerPath = join(harness.mountPoint, 'filler');
    // Retention frees some space during the fault, so the disk is refilled periodically.
    const fillDisk = (): unknown => spawnSync('sh', ['-c', 'cat /dev/zero >> "$0"', fillerPath]);
    const fillTimer = setInterval(fillDisk, SECOND_MS);
    return sustainFault(triggerAlert, harness.waitForProblem(/the disk is full/), () => {
      clearInterval(fillTimer);
      rmSync(fillerPath);
    });
  },

  'read-only data folder': async (harness, triggerAlert) => {
    const { data, database } = harness.bench.instance;
    const setImmutable = (sign: string): unknown =>
      execFileSync('chattr', [`${sign}i`, data, database, `${database}-wal`]);
    setImmutable('+');
    return sustainFault(triggerAlert, harness.waitForProblem(/cannot write/), () => setImmutable('-'));
  },

  'clock 3 years ahead': createClockFault('+3y', 'forward'),

  'stuck client': async (harness, triggerAlert, afterSequence) => {
    const socket = connect(readFileSync(harness.bench.instance.endpoint, 'utf8')).on('error', () => {});
    await once(socket, 'connect');
    const sendRequest = (method: string, params: object): boolean =>
      socket.write(toJsonLine({ id: 1, version: PROTOCOL_VERSION, method, params }));
    socket.pause();
    sendRequest('subscribe', { history: true });
    const requestTimer = setInterval(() => sendRequest('search', { limit: 1000 }), 50);
    triggerAlert();
    return harness.waitForMessage('action:client-dropped', afterSequence).finally(() => {
      clearInterval(requestTimer);
      socket.destroy();
    });
  },

  'clock 3 years behind': createClockFault('-3y', 'back'),

  'broken configuration': async (harness, triggerAlert) => {
    const { config } = harness.bench.instance;
    const validConfig = readFileSync(config, 'utf8');
    const saveConfig = (text: string): void => {
      writeFileSync(`${config}.new`, text);
      renameSync(`${config}.new`, config);
    };
    saveConfig('procesess: {}');
    return sustainFault(triggerAlert, harness.waitForProblem(/last good settings/), () => saveConfig(validConfig));
  },

  'scanner killed': async (harness, triggerAlert) => {
    const findScannerPid = async (): Promise<string | undefined> =>
      readFileSync(`/proc/${harness.pid}/task/${harness.pid}/children`, 'utf8')
        .match(/\d+/g)
        ?.find((pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('scanner'));
    const scannerPid = await waitUntil('a scanner', findScannerPid);
    process.kill(Number(scannerPid), 'SIGKILL');
    await waitUntil('another scanner', async () => ![scannerPid, undefined].includes(await findScannerPid()));
    triggerAlert();
    return 'Nothing. It started another.';
  },

  'agent frozen': async (harness, triggerAlert) => {
    process.kill(harness.pid, 'SIGSTOP');
    const errorPromise = harness.callAgent('status', {}).then(
      () => Promise.reject(new Error('Agent replied to `status` after SIGSTOP.')),
      (error: Error) => error.message,
    );
    return sustainFault(triggerAlert, errorPromise, () => process.kill(harness.pid, 'SIGCONT'));
  },
};
