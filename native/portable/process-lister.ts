import { posix } from 'node:path';
import type { ProcessesProcessData } from 'systeminformation/common/types';
import { getBaseName } from '../../electron/common/text.ts';
import { SECOND_MS } from '../../electron/common/time.ts';
import { ProcessListDiffer } from '../common/process-list-differ.ts';
import type { ProcessLister } from '../platform-types.ts';
import type { ProcessDetails, ProcessObservation } from '../trace-events.ts';

export function parsePowerShellDetails({ name, command, path }: ProcessesProcessData): ProcessDetails {
  return { name, executable: path || undefined, commandLine: command };
}

export function parsePsDetails({ command, params, path, user }: ProcessesProcessData): ProcessDetails {
  const program = path ? posix.join(path, command) : command;
  const executable = program.startsWith('/') ? program : undefined;
  return {
    name: getBaseName(program),
    executable,
    commandLine: `${program} ${params}`.trim(),
    user: user || undefined,
  };
}

/** Each listing runs ps, which gives an age in whole seconds, or on Windows PowerShell. */
export function createPortableProcessLister(source: 'ps' | 'powershell'): ProcessLister {
  const parseDetails = source === 'ps' ? parsePsDetails : parsePowerShellDetails;
  return {
    backend: 'systeminformation',
    intervalMs: (source === 'ps' ? 2 : 5) * SECOND_MS,
    toleranceMs: 5 * SECOND_MS,
    open() {
      const differ = new ProcessListDiffer(this.toleranceMs);
      return async () => {
        const { processes } = await import('systeminformation/processes');
        const list = (await processes())?.list ?? [];
        if (list.length === 0) throw new Error('systeminformation returned an empty process list');
        return differ.diffList(
          list.map((processData): ProcessObservation & { name: string } => ({
            type: 'process',
            pid: processData.pid,
            parentPid: processData.parentPid,
            name: processData.name,
            start: Date.parse(processData.started?.replace(' ', 'T')) || 0,
            getDetails: () => parseDetails(processData),
          })),
        );
      };
    },
  };
}
