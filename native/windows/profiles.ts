import { readStringValues, listSubkeys } from './registry.ts';

const PROFILE_LIST_KEY = 'HKLM\\Software\\Microsoft\\Windows NT\\CurrentVersion\\ProfileList';
/** Matches the SIDs of local, domain and Entra ID accounts, but not those of service accounts. */
const USER_SID_PATTERN = /^S-1-(5-21|12-1)-[\d-]+$/;

export function getProfileDirectory(sid: string): string | undefined {
  return readStringValues(`${PROFILE_LIST_KEY}\\${sid}`)
    .get('ProfileImagePath')
    ?.replace(/%(\w+)%/g, (match, name: string) => process.env[name] ?? match);
}

/** Returns the profile directory of each user who has logged in to this host. */
export function listProfileDirectories(): string[] {
  return listSubkeys(PROFILE_LIST_KEY)
    .filter((sid) => USER_SID_PATTERN.test(sid))
    .flatMap((sid) => getProfileDirectory(sid) ?? []);
}
