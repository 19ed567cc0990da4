import { readFileSync } from 'node:fs';
import { userInfo } from 'node:os';

const namesByUid = new Map<number, string>();

function lookupUserName(uid: number): string | undefined {
  try {
    // userInfo() uses NSS, which also resolves directory service accounts.
    if (uid === process.geteuid!()) return userInfo().username;
    return new RegExp(`^([^:\\n]+):[^:\\n]*:${uid}:`, 'm').exec(readFileSync('/etc/passwd', 'utf8'))?.[1];
  } catch {
    return undefined;
  }
}

/** Returns the account name, or `uid` as a string if it has none. */
export function getUserName(uid: number): string {
  return namesByUid.getOrInsertComputed(uid, () => lookupUserName(uid) ?? String(uid));
}
