import { createHash } from 'node:crypto';
import type { PicketRecord } from '../../electron/protocol/events/record.ts';

export {
  EICAR,
  createInertElf,
  createInertPe,
  createLightGbmText,
  createMalwareLikePe,
} from '../../lab/fuzz/samples.ts';

/** Returns `length` deterministic high-entropy bytes. */
export function createNoise(length: number) {
  return createHash('shake256', { outputLength: length }).update('noise').digest();
}

let lastPid = 1000;

export function createProcessStart(
  command: string,
  { parent = 'bash', time = 0, executable = '', parentId = '1-0' } = {},
): PicketRecord {
  const name = command.split(' ')[0];
  const startTime = new Date(time).toISOString();
  const pid = ++lastPid;
  return {
    '@timestamp': startTime,
    event: { kind: 'event', category: 'process', action: 'start' },
    message: `${parent} started ${name}`,
    user: { name: 'alice' },
    process: {
      pid,
      entity_id: `${pid}-${time}`,
      name,
      start: startTime,
      executable: executable || `/usr/bin/${name}`,
      command_line: command,
      parent: { pid: 1, entity_id: parentId, name: parent },
    },
  };
}

/** A formula, markup, a terminal escape and a right-to-left override. */
export const INJECTION_FILE_NAME = '=cmd|<img src=x onerror=alert(1)><script>\x1b[31m"\u202efdp.exe';
// oxlint-disable-next-line no-control-regex
export const UNESCAPED_PATTERN = /[\x1b\u202e]/;
