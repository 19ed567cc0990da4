// ACLs for the service's directories and pipe.
import { createLazyGetter } from '../../../electron/common/lazy.ts';
import {
  formatSid,
  getSidLength,
  packStruct,
  encodeUint32,
  bindWindowsFunction,
  createWindowsError,
} from '../system.ts';
import { getProcessSid, CURRENT_PROCESS } from './token.ts';

const OWNER_SECURITY_INFORMATION = 0x1;
const PROTECTED_DACL_INFORMATION = 0x80000004;
const FILE_OBJECT = 1;
const ERROR_ALREADY_EXISTS = 183;
export const SYSTEM_AND_ADMINISTRATORS = ['S-1-5-18', 'S-1-5-32-544'];
const FULL_CONTROL_ACES = '(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)';
/** Read access and FILE_WRITE_DATA. GENERIC_WRITE would also let a client create server instances of the pipe. */
export const PIPE_CLIENT_RIGHTS = 0x12018b;

const SDDL_DESCRIPTORS = {
  /** Users can read the directory and its contents. */
  shared: `D:P${FULL_CONTROL_ACES}(A;OICI;0x1200a9;;;BU)`,
  /** Users can list the directory, but can open only entries that are shared individually. */
  passable: `D:P${FULL_CONTROL_ACES}(A;;0x1200a9;;;BU)`,
  /** An unprivileged user cannot set this owner, so clients use it to authenticate the pipe. */
  pipe: `O:BAD:P(A;;FA;;;SY)(A;;FA;;;BA)(A;;0x${PIPE_CLIENT_RIGHTS.toString(16)};;;AU)`,
};
export type AccessProfile = keyof typeof SDDL_DESCRIPTORS;

const parseDescriptor = bindWindowsFunction(
  'advapi32',
  'int ConvertStringSecurityDescriptorToSecurityDescriptorW(const char16_t *, uint32_t, void *, void *)',
);
const getDacl = bindWindowsFunction('advapi32', 'int GetSecurityDescriptorDacl(uint64_t, void *, void *, void *)');
const setSecurity = bindWindowsFunction(
  'advapi32',
  'uint32_t SetNamedSecurityInfoW(const char16_t *, int, uint32_t, void *, void *, uint64_t, void *)',
);
export const getFileSecurity = bindWindowsFunction(
  'advapi32',
  'int GetFileSecurityW(const char16_t *, uint32_t, void *, uint32_t, void *)',
);
const getHandleSecurity = bindWindowsFunction(
  'advapi32',
  'int GetKernelObjectSecurity(intptr_t, uint32_t, void *, uint32_t, void *)',
);
const createDirectoryW = bindWindowsFunction('kernel32', 'int CreateDirectoryW(const char16_t *, void *)');

const descriptorCache = new Map<AccessProfile, bigint>();
const getCurrentSid = createLazyGetter(() => formatSid(getProcessSid(CURRENT_PROCESS)!));

function getDescriptor(access: AccessProfile): bigint {
  if (!descriptorCache.has(access)) {
    const pointer = Buffer.alloc(8);
    if (!parseDescriptor(SDDL_DESCRIPTORS[access], 1, pointer, null))
      throw createWindowsError('ConvertStringSecurityDescriptorToSecurityDescriptor');
    descriptorCache.set(access, pointer.readBigUInt64LE());
  }
  return descriptorCache.get(access)!;
}

export function createSecurityAttributes(access: AccessProfile): Buffer {
  return packStruct(24, getDescriptor(access), 0);
}

/** Creates the directory and its ACL atomically. An existing directory is left unchanged. */
export function createSecuredDirectory(path: string, access: AccessProfile): void {
  if (createDirectoryW(path, createSecurityAttributes(access))) return;
  const error = createWindowsError('CreateDirectory');
  if (error.code !== ERROR_ALREADY_EXISTS) throw error;
}

export function setAccess(path: string, access: AccessProfile): void {
  const daclPointer = Buffer.alloc(8);
  getDacl(getDescriptor(access), encodeUint32(0), daclPointer, encodeUint32(0));
  const status = setSecurity(
    path,
    FILE_OBJECT,
    PROTECTED_DACL_INFORMATION,
    null,
    null,
    daclPointer.readBigUInt64LE(),
    null,
  );
  if (status !== 0) throw new Error(`SetNamedSecurityInfo failed for ${path} with error ${status}`);
}

/** Whether the owner of a path or handle is SYSTEM, Administrators or this process's user. */
export function hasTrustedOwner(object: string | number): boolean {
  const descriptor = Buffer.alloc(256);
  const getSecurity = typeof object === 'string' ? getFileSecurity : getHandleSecurity;
  const ownerOffset =
    getSecurity(object, OWNER_SECURITY_INFORMATION, descriptor, descriptor.length, encodeUint32(0)) &&
    descriptor.readUInt32LE(4);
  if (ownerOffset === 0) return false;
  return [...SYSTEM_AND_ADMINISTRATORS, getCurrentSid()].includes(
    formatSid(descriptor.subarray(ownerOffset, ownerOffset + getSidLength(descriptor, ownerOffset))),
  );
}
