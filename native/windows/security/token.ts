// Identifies the user of a process or of a pipe client from its access token.
import type { Caller } from '../../../electron/protocol/caller.ts';
import { getProfileDirectory } from '../profiles.ts';
import {
  getAccountName,
  closeHandle,
  formatSid,
  getSidLength,
  encodeUint32,
  bindWindowsFunction,
  createWindowsError,
} from '../system.ts';

export const CURRENT_PROCESS = -1;
const CURRENT_THREAD = -2;
const TOKEN_QUERY = 0x8;
const TOKEN_USER = 1;
const TOKEN_USER_HEADER_BYTES = 16;
const MAX_SID_BYTES = 68;
/** S-1-5-32-544 */
const ADMINISTRATORS_SID = Buffer.from('01020000000000052000000020020000', 'hex');

const openProcessToken = bindWindowsFunction('advapi32', 'int OpenProcessToken(intptr_t, uint32_t, void *)');
const openThreadToken = bindWindowsFunction('advapi32', 'int OpenThreadToken(intptr_t, uint32_t, int, void *)');
const queryToken = bindWindowsFunction('advapi32', 'int GetTokenInformation(intptr_t, int, void *, uint32_t, void *)');
const checkMembership = bindWindowsFunction('advapi32', 'int CheckTokenMembership(intptr_t, void *, void *)');
const impersonateClient = bindWindowsFunction('advapi32', 'int ImpersonateNamedPipeClient(intptr_t)');
const revertToSelf = bindWindowsFunction('advapi32', 'int RevertToSelf()');

function getTokenSid(token: number): Buffer | undefined {
  const user = Buffer.alloc(TOKEN_USER_HEADER_BYTES + MAX_SID_BYTES);
  if (!queryToken(token, TOKEN_USER, user, user.length, encodeUint32(0))) return undefined;
  return user.subarray(TOKEN_USER_HEADER_BYTES, TOKEN_USER_HEADER_BYTES + getSidLength(user, TOKEN_USER_HEADER_BYTES));
}

export function getProcessSid(process: number): Buffer | undefined {
  const handleBuffer = Buffer.alloc(8);
  if (!openProcessToken(process, TOKEN_QUERY, handleBuffer)) return undefined;
  const token = Number(handleBuffer.readBigInt64LE());
  const sid = getTokenSid(token);
  closeHandle(token);
  return sid;
}

/** Without elevation, the Administrators SID is deny-only and does not count. `token` 0 is this process's token. */
export function isElevated(token = 0): boolean {
  const membershipBuffer = encodeUint32(0);
  return checkMembership(token, ADMINISTRATORS_SID, membershipBuffer) !== 0 && membershipBuffer.readUInt32LE() !== 0;
}

/** Impersonation succeeds only after data has been read from `pipe`. */
export function identifyPipeClient(pipe: number): Caller {
  const handleBuffer = Buffer.alloc(8);
  if (!impersonateClient(pipe)) throw createWindowsError('ImpersonateNamedPipeClient');
  const hasToken = openThreadToken(CURRENT_THREAD, TOKEN_QUERY, 1, handleBuffer);
  // Abort rather than continue under the client's identity.
  if (!revertToSelf()) process.abort();
  const token = Number(handleBuffer.readBigInt64LE());
  const [sid, administrator] = hasToken ? [getTokenSid(token), isElevated(token)] : [undefined, false];
  if (hasToken) closeHandle(token);
  if (!sid) throw new Error('The connection has no credentials.');
  const id = formatSid(sid);
  return { id, name: getAccountName(sid), home: getProfileDirectory(id), administrator };
}
