// The members of `Platform` that Linux and macOS share.
import { chmodSync, readdirSync } from 'node:fs';
import { tryOrUndefined } from '../../electron/common/errors.ts';
import { findUserWritablePath } from '../../electron/instance/ownership.ts';
import { getUserName } from '../linux/users.ts';
import type { Accounts, FilePermissions, ProcessControl } from '../platform-types.ts';
import { identifyUnixCaller } from './unix-caller.ts';

const SIGNALS = { suspend: 'SIGSTOP', resume: 'SIGCONT', end: 'SIGKILL' };

export const unixProcessControl: ProcessControl = {
  maxSystemPid: 1,
  maxBootTimeDriftMs: 0,
  sendSignal: (pid, verb) => void process.kill(pid, SIGNALS[verb]),
};

export const unixFilePermissions: FilePermissions = {
  findPermissionProblem(path) {
    const writablePath = findUserWritablePath(path);
    return writablePath && `others than root can change ${writablePath}`;
  },
  shareFile: (path) => chmodSync(path, 0o644),
};

export function createUnixAccounts(homeParent: string): Accounts {
  const isAdministrator = (): boolean => process.geteuid!() === 0;
  return {
    isAdministrator,
    elevationAdvice: 'Use sudo',
    listHomeDirectories() {
      const names = isAdministrator() ? (tryOrUndefined(() => readdirSync(homeParent)) ?? []) : [];
      return names.filter((name) => !name.startsWith('.')).map((name) => `${homeParent}/${name}`);
    },
    getUserName,
    identifyCaller: identifyUnixCaller,
  };
}
