// Synthetic Linux desktop activity, for tests that need more days than any public recording has.
import { parseSysmonEvent } from '../../electron/agent/replay/sysmon.ts';
import { pickRandom, createSeededRandom } from '../../electron/ml/random.ts';
import type { PicketRecord } from '../../electron/protocol/events/record.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from '../../electron/common/time.ts';

export const FIRST_DAY_TIME = Date.UTC(2027, 0, 4);
const TASKS_PER_DAY = 60;
/** Each task is a long-lived root process, followed by a chain of its descendants. */
const TASKS = [
  ['bash', 'git status'], ['bash', 'git diff --stat'], ['bash', 'git commit -m WORD', 'vim .git/COMMIT_EDITMSG'],
  ['bash', 'ls -la WORD'], ['bash', 'grep -rn WORD src'], ['bash', 'vim WORD.md'], ['bash', 'curl -s https://example.org/WORD'],
  ['bash', 'make build', 'sh -c cc -c WORD.c', 'cc -c WORD.c'], ['bash', 'python3 WORD.py'], ['cron', 'sh -c run-parts hourly', 'run-parts hourly'],
  ['gnome-shell', 'firefox', 'firefox -contentproc tab'], ['gnome-shell', 'evince WORD.pdf'], ['systemd', 'tracker-extract'],
  ['thunderbird', 'evince WORD.pdf'],
]; // prettier-ignore
const WORDS = 'notes budget parser report plan index draft tests main server client review figures letter'.split(' ');

let lastPid = 1000;

/** Returns a start event for each of `commands`, as the child of the previous one. Bare names resolve to /usr/bin. */
export function createProcessChain(time: number, [root = '', ...commands]: string[]): PicketRecord[] {
  const getImagePath = (command: string): string => command.split(' ')[0]!.replace(/^(?=\w)/, '/usr/bin/');
  let parent = { ParentImage: getImagePath(root), ParentProcessGuid: root };
  return commands.map((CommandLine, depth) => {
    const [Image, ProcessGuid] = [getImagePath(CommandLine), String(++lastPid)];
    const UtcTime = new Date(time + depth * SECOND_MS).toISOString();
    const startEvent = parseSysmonEvent({
      EventID: 1,
      UtcTime,
      Image,
      CommandLine,
      ProcessGuid,
      ProcessId: lastPid,
      User: 'alice',
      ...parent,
    })!;
    parent = { ParentImage: Image, ParentProcessGuid: ProcessGuid };
    return startEvent;
  });
}

/** Generates events from 09:00 to 17:00 UTC. */
export function generateBenignDay(day: number): PicketRecord[] {
  const random = createSeededRandom(day);
  return Array.from({ length: TASKS_PER_DAY }, (_, taskIndex) => {
    const word = pickRandom(WORDS, random);
    return createProcessChain(
      FIRST_DAY_TIME + day * DAY_MS + 9 * HOUR_MS + taskIndex * 8 * MINUTE_MS,
      pickRandom(TASKS, random).map((command) => command.replace('WORD', word)),
    );
  }).flat();
}

export function generateBenignDays(startDay: number, endDay: number): PicketRecord[] {
  return Array.from({ length: endDay - startDay }, (_, index) => generateBenignDay(startDay + index)).flat();
}
