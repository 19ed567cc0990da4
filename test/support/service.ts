// A root service in a temporary directory, with the same sensor scope as a Sandbox.
import { chmodSync } from 'node:fs';
import { runPicket, Sandbox } from './sandbox.ts';

export const NOBODY_UID = 65_534;

/** Returns a command prefix that switches to `uid`, which needs no account. */
export function getUserPrefix(uid: number) {
  return ['setpriv', `--reuid=${uid}`, `--regid=${uid}`, '--clear-groups'];
}

export class ServiceSandbox extends Sandbox {
  constructor(settings: object = {}) {
    super(settings);
    chmodSync(this.rootDirectory, 0o755);
  }

  override spawnAgent(prefix: string[] = []) {
    this.cliOptions.push('--service');
    super.spawnAgent(prefix);
    this.cliOptions.pop();
  }

  runCliAsUser(uid: number, ...args: string[]) {
    return runPicket([...args, '--data', this.dataDirectory], getUserPrefix(uid), this.env);
  }
}
