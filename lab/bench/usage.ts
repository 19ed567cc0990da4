// Resource usage of a process and its descendants, from /proc.
import { readdirSync, readFileSync } from 'node:fs';
import { tryOrUndefined } from '../../electron/common/errors.ts';

const TICKS_PER_SECOND = 100;

const readProcFile = (path: string): string => tryOrUndefined(() => readFileSync(`/proc/${path}`, 'utf8')) ?? '';
const listProcDirectory = (path: string): string[] => tryOrUndefined(() => readdirSync(`/proc/${path}`)) ?? [];

function listProcessTree(pid: number): number[] {
  const children = listProcDirectory(`${pid}/task`).flatMap(
    (thread) => readProcFile(`${pid}/task/${thread}/children`).match(/\d+/g) ?? [],
  );
  return [pid, ...children.flatMap((child) => listProcessTree(Number(child)))];
}

function sumOverProcessTree(pid: number, measure: (memberPid: number) => number): number {
  return listProcessTree(pid).reduce((sum, memberPid) => sum + (measure(memberPid) || 0), 0);
}

/** Includes exited threads and children. The resolution is 10 ms. */
export function getCpuSeconds(pid: number): number {
  return sumOverProcessTree(pid, (memberPid) => {
    const ticks = readProcFile(`${memberPid}/stat`).replace(/.*\) /s, '').split(' ').slice(11, 15);
    return ticks.reduce((sum, count) => sum + Number(count), 0) / TICKS_PER_SECOND;
  });
}

/** Proportional set size, in MB. */
export function getMemoryMegabytes(pid: number, field: 'Pss' | 'Pss_Anon' = 'Pss'): number {
  const pattern = new RegExp(`^${field}:\\s+(\\d+)`, 'm');
  return sumOverProcessTree(
    pid,
    (memberPid) => Number(pattern.exec(readProcFile(`${memberPid}/smaps_rollup`))?.[1]) / 1024,
  );
}

export function countOpenHandles(pid: number): number {
  return sumOverProcessTree(pid, (memberPid) => listProcDirectory(`${memberPid}/fd`).length);
}

export function countThreads(pid: number): number {
  return sumOverProcessTree(pid, (memberPid) => listProcDirectory(`${memberPid}/task`).length);
}

/** Counts the voluntary context switches of all threads in the process tree. */
export function countWakeUps(pid: number): number {
  const countThreadWakeUps = (path: string): number =>
    Number(/^voluntary_ctxt_switches:\s+(\d+)/m.exec(readProcFile(path))?.[1] ?? 0);
  return sumOverProcessTree(pid, (memberPid) =>
    listProcDirectory(`${memberPid}/task`).reduce(
      (sum, thread) => sum + countThreadWakeUps(`${memberPid}/task/${thread}/status`),
      0,
    ),
  );
}
