// Extended attributes of an open file, on Linux and macOS. On Linux they include capabilities and ACLs.
import { createLazyGetter } from '../../electron/common/lazy.ts';
import { getFfi, type NativeFunction } from './ffi.ts';

/** Names are bytes, as Latin-1, and values are in base64. */
export type ExtendedAttributes = Record<string, string>;

const ACL_ATTRIBUTE = 'system.posix_acl_access';

// macOS adds a position and options to these calls. On Linux the extra arguments are ignored.
export const getXattrBindings = createLazyGetter(() => {
  const libc = getFfi().load(null);
  return {
    listXattr: libc.func('intptr_t flistxattr(int, void *, size_t, int)') as NativeFunction,
    getXattr: libc.func('intptr_t fgetxattr(int, const char *, void *, size_t, uint32_t, int)') as NativeFunction,
    setXattr: libc.func('int fsetxattr(int, const char *, void *, size_t, uint32_t, int)') as NativeFunction,
    removeXattr: libc.func('int fremovexattr(int, const char *, int)') as NativeFunction,
  };
});

const encodeName = (name: string): Buffer => Buffer.from(`${name}\0`, 'latin1');

/** Calls `read` twice: first for the size, then for the bytes. */
function readSizedBuffer(read: (buffer: Buffer | null, size: number) => number): Buffer | undefined {
  const size = read(null, 0);
  const bytes = Buffer.alloc(Math.max(0, size));
  return size === 0 || (size > 0 && read(bytes, size) === size) ? bytes : undefined;
}

export function readExtendedAttributes(descriptor: number): ExtendedAttributes {
  const { listXattr, getXattr } = getXattrBindings();
  const names = readSizedBuffer((buffer, size) => listXattr(descriptor, buffer, size, 0))?.toString('latin1') ?? '';
  return Object.fromEntries(
    names.split('\0').flatMap((name) => {
      const value =
        name && readSizedBuffer((buffer, size) => getXattr(descriptor, encodeName(name), buffer, size, 0, 0));
      return value ? [[name, value.toString('base64')]] : [];
    }),
  );
}

/** Returns the names that could not be set, for lack of file system support or of permission. */
export function writeExtendedAttributes(descriptor: number, attributes: ExtendedAttributes): string[] {
  const { setXattr, removeXattr } = getXattrBindings();
  // A new file inherits its directory's ACL. The saved ACL is set last, because it can deny setting the other
  // attributes.
  removeXattr(descriptor, ACL_ATTRIBUTE, 0);
  return Object.keys(attributes)
    .sort((a, b) => Number(a === ACL_ATTRIBUTE) - Number(b === ACL_ATTRIBUTE))
    .filter((name) => {
      const value = Buffer.from(attributes[name]!, 'base64');
      return setXattr(descriptor, encodeName(name), value, value.length, 0, 0) !== 0;
    });
}
