// Server and client ends of the service's named pipe. Node exposes neither a pipe's ACL nor its handle, so each end is
// opened here and then wrapped in a Socket.
import { Socket } from 'node:net';
import type { Caller } from '../../../electron/protocol/caller.ts';
import { tryOrUndefined } from '../../../electron/common/errors.ts';
import { SECOND_MS } from '../../../electron/common/time.ts';
import { createLazyGetter } from '../../../electron/common/lazy.ts';
import { getFfi, type NativeFunction } from '../../common/ffi.ts';
import { hasTrustedOwner, PIPE_CLIENT_RIGHTS, createSecurityAttributes } from '../security/access.ts';
import {
  closeHandle,
  getLastError,
  packStruct,
  bindWindowsFunction,
  registerCallback,
  createWindowsError,
} from '../system.ts';
import { identifyPipeClient } from '../security/token.ts';

const INVALID_HANDLE = -1;
const OVERLAPPED = 0x40000000;
const DUPLEX = 0x3;
const FIRST_INSTANCE = 0x80000;
const REJECT_REMOTE_CLIENTS = 0x8;
const UNLIMITED_INSTANCES = 255;
const BUFFER_BYTES = 65_536;
const OPEN_EXISTING = 3;
/** The server can identify the client, but cannot impersonate it. */
const SECURITY_IDENTIFICATION_FLAGS = 0x100000 | 0x10000;
const INFINITE = 0xffffffff;
const ERROR_PIPE_BUSY = 231;
const ERROR_IO_PENDING = 997;
const CONNECT_TIMEOUT_MS = 10 * SECOND_MS;
const BUSY_RETRY_DELAY_MS = 20;

const createPipe = bindWindowsFunction(
  'kernel32',
  'intptr_t CreateNamedPipeW(const char16_t *, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, void *)',
);
const connectPipe = bindWindowsFunction('kernel32', 'int ConnectNamedPipe(intptr_t, void *)');
const createFile = bindWindowsFunction(
  'kernel32',
  'intptr_t CreateFileW(const char16_t *, uint32_t, uint32_t, void *, uint32_t, uint32_t, void *)',
);
const createEvent = bindWindowsFunction('kernel32', 'intptr_t CreateEventW(void *, int, int, void *)');
const setEvent = bindWindowsFunction('kernel32', 'int SetEvent(intptr_t)');
const registerWait = bindWindowsFunction(
  'kernel32',
  'int RegisterWaitForSingleObject(void *, intptr_t, void *, void *, uint32_t, uint32_t)',
);
const getHandleConverter = createLazyGetter(
  () => getFfi().load(process.execPath).func('int uv_open_osfhandle(intptr_t)') as NativeFunction,
);

const callers = new WeakMap<Socket, Caller>();

function createPipeSocket(pipe: number): Socket {
  return new Socket({ fd: getHandleConverter()(pipe), readable: true, writable: true });
}

export function getPipeCaller(socket: Socket): Caller {
  const caller = callers.get(socket);
  if (!caller) throw new Error('The connection has no credentials.');
  return caller;
}

/** Accepts a client after its first byte, because Windows cannot identify it before a read. */
function identifyClient(pipe: number, onConnection: (socket: Socket) => void): void {
  const socket = createPipeSocket(pipe);
  const idleTimer = setTimeout(() => socket.destroy(), CONNECT_TIMEOUT_MS);
  socket.on('error', () => {});
  socket.once('readable', () => {
    clearTimeout(idleTimer);
    const caller = socket.readableLength > 0 ? tryOrUndefined(() => identifyPipeClient(pipe)) : undefined;
    if (!caller) return void socket.destroy();
    callers.set(socket, caller);
    onConnection(socket);
  });
}

/** Accepts connections from every local user. Returns a function that stops listening. */
export function serveServicePipe(address: string, onConnection: (socket: Socket) => void): () => void {
  const connectEvent = createEvent(null, 0, 0, null);
  const overlapped = packStruct(0, 0, 0, connectEvent);
  const createPipeInstance = (flags: number): number => {
    const sizes = [UNLIMITED_INSTANCES, BUFFER_BYTES, BUFFER_BYTES, 0];
    const mode = DUPLEX | OVERLAPPED | flags;
    const pipe = createPipe(address, mode, REJECT_REMOTE_CLIENTS, ...sizes, createSecurityAttributes('pipe'));
    if (pipe === INVALID_HANDLE) throw createWindowsError('CreateNamedPipe');
    // Windows does not signal the event for a client that connected before this call.
    if (!connectPipe(pipe, overlapped) && getLastError() !== ERROR_IO_PENDING) setEvent(connectEvent);
    return pipe;
  };
  let listeningPipe: number | undefined = createPipeInstance(FIRST_INSTANCE);
  const acceptClient = (): void => {
    if (listeningPipe === undefined) return;
    const pipe = listeningPipe;
    // Create the next instance first, so that another process can never claim the pipe name.
    listeningPipe = createPipeInstance(0);
    identifyClient(pipe, onConnection);
  };
  const callback = registerCallback('void PipeConnected(void *, uint8_t)', () => setImmediate(acceptClient));
  if (!registerWait(Buffer.alloc(8), connectEvent, callback, null, INFINITE, 0))
    throw createWindowsError('RegisterWait');
  // A registered wait does not keep the event loop alive.
  const keepAliveTimer = setInterval(() => {}, 2 ** 30);
  return () => {
    clearInterval(keepAliveTimer);
    closeHandle(listeningPipe!);
    listeningPipe = undefined;
  };
}

export async function openServicePipe(address: string): Promise<Socket> {
  for (const deadline = performance.now() + CONNECT_TIMEOUT_MS; ;) {
    const pipe = createFile(
      address,
      PIPE_CLIENT_RIGHTS,
      0,
      null,
      OPEN_EXISTING,
      OVERLAPPED | SECURITY_IDENTIFICATION_FLAGS,
      null,
    );
    if (pipe !== INVALID_HANDLE) return performHandshake(pipe, address);
    const error = createWindowsError(`Opening pipe ${address}`);
    if (error.code !== ERROR_PIPE_BUSY || performance.now() > deadline) throw error;
    await new Promise((resolve) => setTimeout(resolve, BUSY_RETRY_DELAY_MS));
  }
}

function performHandshake(pipe: number, address: string): Socket {
  if (!hasTrustedOwner(pipe)) {
    closeHandle(pipe);
    throw new Error(`pipe ${address} is owned by another user`);
  }
  const socket = createPipeSocket(pipe);
  // The server needs one byte to identify the client. The JSON parser ignores whitespace.
  socket.write(' ');
  return socket;
}
