// Runs in a separate process, because ProcessTrace blocks, and so that a crash disables only this back end.
import { writeSync } from 'node:fs';
import { toJsonLine } from '../../../electron/instance/json-lines.ts';
import { tryOrUndefined, describeError } from '../../../electron/common/errors.ts';
import { EtwDecoder, type EtwMessage } from './decoder.ts';
import { getLostEventCount, runSession } from './session.ts';
import { getAccountName, readWideString, bindWindowsFunction } from '../system.ts';

const queryDevice = bindWindowsFunction('kernel32', 'uint32_t QueryDosDeviceW(const char16_t *, void *, uint32_t)');

function getDriveLetters(): Map<string, string> {
  const target = Buffer.alloc(2048);
  const drives = Array.from('ABCDEFGHIJKLMNOPQRSTUVWXYZ', (letter) => `${letter}:`);
  return new Map(
    drives.flatMap((drive): [string, string][] =>
      queryDevice(drive, target, target.length / 2) ? [[readWideString(target).toLowerCase(), drive]] : [],
    ),
  );
}

function forwardEvents(sessionName: string, agentPid: number): void {
  let drives = getDriveLetters();
  const decoder = new EtwDecoder({
    resolveAccount: getAccountName,
    resolvePath: (path) => path.replace(/^\\Device\\[^\\]+/i, (device) => drives.get(device.toLowerCase()) ?? device),
  });
  let messages: EtwMessage[] = [];
  let reportedLostCount = 0;
  let latestEventTime = 0;
  let lastPollTime = Date.now();

  const afterBuffer = (): boolean => {
    if (Math.abs(Date.now() - lastPollTime) > 2000) {
      lastPollTime = Date.now();
      drives = getDriveLetters();
      const lostCount = getLostEventCount(sessionName);
      if (lostCount > reportedLostCount) messages.push({ type: 'lost', count: lostCount - reportedLostCount });
      reportedLostCount = lostCount;
    }
    const text = [...messages, ...decoder.flushStarts(latestEventTime)].map(toJsonLine).join('');
    messages = [];
    // Both calls fail after the agent has exited, which ends the session.
    return tryOrUndefined(() => process.kill(agentPid, 0) && writeSync(1, text) >= 0) ?? false;
  };
  runSession(
    sessionName,
    (event) => {
      latestEventTime = event.time;
      messages.push(...(tryOrUndefined(() => decoder.decodeEvent(event)) ?? [{ type: 'lost', count: 1 } as const]));
    },
    afterBuffer,
    () => writeSync(1, toJsonLine(null)),
  );
}

try {
  forwardEvents(process.argv[2]!, process.ppid);
  console.error('ETW session was stopped');
} catch (error) {
  console.error(describeError(error));
}
process.exitCode = 1;
