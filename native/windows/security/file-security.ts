import { getFileSecurity, SYSTEM_AND_ADMINISTRATORS } from './access.ts';
import {
  getAccountName,
  formatSid,
  getSidLength,
  encodeUint32,
  bindWindowsFunction,
  createWindowsError,
} from '../system.ts';

const OWNER_AND_DACL = 0x1 | 0x4;
const MAX_DESCRIPTOR_BYTES = 128 * 1024;
/** ACE types of plain and conditional grants. Both have the SID at the same offset. */
const ALLOW_ACE_TYPES = [0, 9];
const INHERIT_ONLY = 0x8;
/** DELETE, WRITE_DAC, WRITE_OWNER and GENERIC_ALL. */
const CONTROL_RIGHTS = 0x10000 | 0x40000 | 0x80000 | 0x10000000;
/** Rights to write or append to a file, or to delete a directory entry. Adding an entry is left to the owner check. */
const MODIFY_RIGHTS = { file: CONTROL_RIGHTS | 0x2 | 0x4 | 0x40000000, directory: CONTROL_RIGHTS | 0x40 };
/** SYSTEM, Administrators, TrustedInstaller, CREATOR OWNER and OWNER RIGHTS. The owner is checked separately. */
const TRUSTED_SIDS = [
  ...SYSTEM_AND_ADMINISTRATORS,
  'S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464',
  'S-1-3-0',
  'S-1-3-4',
];
const EVERYONE_SID = Buffer.from('010100000000000100000000', 'hex');

/** Returns the first unprivileged SID that the self-relative security `descriptor` allows to modify its object. */
export function findUnprivilegedWriterSid(descriptor: Buffer, kind: 'file' | 'directory'): Buffer | undefined {
  const readSid = (offset: number): Buffer => descriptor.subarray(offset, offset + getSidLength(descriptor, offset));
  const [ownerOffset, daclOffset] = [descriptor.readUInt32LE(4), descriptor.readUInt32LE(16)];
  if (ownerOffset === 0 || daclOffset === 0) return EVERYONE_SID;
  const writers = [readSid(ownerOffset)];
  for (
    let remainingCount = descriptor.readUInt16LE(daclOffset + 4), offset = daclOffset + 8;
    remainingCount > 0;
    remainingCount--, offset += descriptor.readUInt16LE(offset + 2)
  ) {
    const isEffectiveGrant = ALLOW_ACE_TYPES.includes(descriptor[offset]!) && !(descriptor[offset + 1]! & INHERIT_ONLY);
    if (isEffectiveGrant && descriptor.readUInt32LE(offset + 4) & MODIFY_RIGHTS[kind])
      writers.push(readSid(offset + 8));
  }
  return writers.find((sid) => !TRUSTED_SIDS.includes(formatSid(sid)));
}

/** Returns the name of an unprivileged account or group that can modify the file or the directory's entries. */
export function findUnprivilegedWriter(path: string, kind: 'file' | 'directory'): string | undefined {
  const descriptor = Buffer.alloc(MAX_DESCRIPTOR_BYTES);
  if (!getFileSecurity(path, OWNER_AND_DACL, descriptor, descriptor.length, encodeUint32(0)))
    throw new Error(`GetFileSecurity failed for ${path}`);
  const writerSid = findUnprivilegedWriterSid(descriptor, kind);
  return writerSid && getAccountName(writerSid);
}

const setFileSecurity = bindWindowsFunction('advapi32', 'int SetFileSecurityW(const char16_t *, uint32_t, void *)');
const SECURITY_INFORMATION_FLAGS = { owner: 0x1, 'access list': 0x4 };

/** The owner and access list of `path`, as a self-relative security descriptor. */
export function readSecurityDescriptor(path: string): Buffer | undefined {
  const size = encodeUint32(0);
  getFileSecurity(path, OWNER_AND_DACL, null, 0, size);
  const descriptor = Buffer.alloc(size.readUInt32LE());
  // A file system without access lists gives no size.
  if (descriptor.length === 0) return undefined;
  if (!getFileSecurity(path, OWNER_AND_DACL, descriptor, descriptor.length, size))
    throw createWindowsError('GetFileSecurity');
  return descriptor;
}

/** Returns the names of the components that could not be set, for lack of file system support or of permission. */
export function writeSecurityDescriptor(path: string, descriptor: Buffer): string[] {
  return Object.entries(SECURITY_INFORMATION_FLAGS).flatMap(([name, flag]) =>
    setFileSecurity(path, flag, descriptor) ? [] : name,
  );
}
