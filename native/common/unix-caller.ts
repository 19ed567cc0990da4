import type { Socket } from 'node:net';
import { HOST_PLATFORM } from '../../electron/instance/host-platform.ts';
import type { Caller } from '../../electron/protocol/caller.ts';
import { createLazyGetter } from '../../electron/common/lazy.ts';
import { getFfi, type NativeFunction } from './ffi.ts';
import { bindSystemCall } from '../linux/libc.ts';
import { getUserName } from '../linux/users.ts';

const SOL_SOCKET = 1;
const SO_PEERCRED = 17;
const isLinux = HOST_PLATFORM.os === 'linux';
/** Offset of `pw_dir` in a 64-bit `struct passwd`. `pw_name` is at offset 0. */
const HOME_OFFSET = isLinux ? 32 : 48;

const getSocketOption = bindSystemCall('int getsockopt(int, int, int, void *, void *)');
const getPeerIds = bindSystemCall('int getpeereid(int, void *, void *)');
const getPasswdLookup = createLazyGetter(
  () => getFfi().load(null).func('void *getpwuid(uint32_t)') as NativeFunction<bigint | null>,
);

/** The effective uid that the client had when it connected. */
function getPeerUid(descriptor: number): number {
  // Linux fills a pid, a uid and a gid.
  const ids = Buffer.alloc(12, 0xff);
  if (isLinux)
    getSocketOption(descriptor, SOL_SOCKET, SO_PEERCRED, ids, Buffer.from(Uint32Array.of(ids.length).buffer));
  else getPeerIds(descriptor, ids.subarray(4), ids.subarray(8));
  return ids.readUInt32LE(4);
}

export function identifyUnixCaller(socket: Socket): Caller {
  // Node has no public API for a socket's file descriptor.
  const descriptor = (Reflect.get(socket, '_handle') as { fd: number } | null)?.fd ?? -1;
  const uid = getPeerUid(descriptor);
  if (uid === 0xffffffff) throw new Error('The connection has no credentials.');
  const account = getPasswdLookup()(uid);
  const readStringField = (offset: number): string | undefined =>
    account ? (getFfi().decode(account, offset, 'const char *') as string) : undefined;
  const home = readStringField(HOME_OFFSET);
  return {
    id: String(uid),
    name: isLinux ? getUserName(uid) : (readStringField(0) ?? String(uid)),
    home,
    administrator: uid === 0,
  };
}
