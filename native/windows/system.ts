// Shared by the Windows bindings. Every structure offset in this directory is for 64-bit Windows.
import { createLazyGetter } from '../../electron/common/lazy.ts';
import { getFfi, type NativeFunction } from '../common/ffi.ts';

const FILETIME_EPOCH_MS = 11_644_473_600_000;
const MAX_NAME_CHARACTERS = 512;

export function bindWindowsFunction<Result = number>(library: string, prototype: string): NativeFunction<Result> {
  const getBinding = createLazyGetter(() => getFfi().load(`${library}.dll`).func(prototype) as NativeFunction<Result>);
  return (...args) => getBinding()(...args);
}

/**
 * Binds a system call of up to four arguments. Wine always reads a fifth, which would be past the end of koffi's stack,
 * so padding arguments are passed. Windows ignores them.
 */
export function bindKernelCall(name: string, ...types: string[]): NativeFunction {
  const paddingArgs = Array<number>(5 - types.length).fill(0);
  const callFunction = bindWindowsFunction(
    'ntdll',
    `uint32_t ${name}(${[...types, ...paddingArgs.map(() => 'int')].join()})`,
  );
  return (...args) => callFunction(...args, ...paddingArgs);
}

export const openProcess = bindWindowsFunction('kernel32', 'intptr_t OpenProcess(uint32_t, int, uint32_t)');
export const closeHandle = bindWindowsFunction('kernel32', 'int CloseHandle(intptr_t)');
export const getLastError = bindWindowsFunction('kernel32', 'uint32_t GetLastError()');

/** Creates an error from GetLastError. `code` is Node's error code for the errors that callers distinguish. */
export function createWindowsError(operation: string): Error & { code: string | number } {
  const errorNumber = getLastError();
  const code = ({ 2: 'ENOENT', 3: 'ENOENT', 5: 'EACCES' } as Record<number, string>)[errorNumber] ?? errorNumber;
  return Object.assign(new Error(`${operation} failed with error ${errorNumber}`), { code });
}

/** Registers `callback` for the process lifetime. Windows can call it from any thread. */
export function registerCallback(prototype: string, callback: (...args: number[]) => unknown): bigint {
  return getFfi().register(callback, getFfi().pointer(getFfi().proto(prototype)));
}

/** A structure of 64-bit fields. The caller keeps each buffer alive for as long as Windows reads it. */
export function packStruct(...fields: (number | bigint | Buffer)[]): Buffer {
  const values = fields.map((field) => (Buffer.isBuffer(field) ? getFfi().address(field) : BigInt(field)));
  return Buffer.from(BigUint64Array.from(values).buffer);
}

/** A FILETIME as milliseconds since 1970. */
export function readFileTime(bytes: Buffer, offset: number): number {
  return Math.max(0, Number(bytes.readBigUInt64LE(offset) / 10_000n) - FILETIME_EPOCH_MS);
}

/** Reads a UTF-16 string up to its NUL terminator or the end of `bytes`. */
export function readWideString(bytes: Buffer, offset = 0): string {
  return bytes.toString('utf16le', offset).split('\0', 1)[0]!;
}

export function encodeGuid(guid: string): Buffer {
  const bytes = Buffer.from(guid.replaceAll('-', ''), 'hex');
  bytes.subarray(0, 4).swap32();
  bytes.subarray(4, 8).swap16();
  return bytes;
}

export function encodeUint32(value: number): Buffer {
  return Buffer.from(Uint32Array.of(value).buffer);
}

export function getSidLength(bytes: Buffer, offset: number): number {
  return 8 + 4 * bytes.readUInt8(offset + 1);
}

export function formatSid(sid: Buffer): string {
  const subAuthorities = Array.from({ length: sid.readUInt8(1) }, (_, index) => sid.readUInt32LE(8 + 4 * index));
  return ['S', sid[0], sid.readUIntBE(2, 6), ...subAuthorities].join('-');
}

const lookUpAccount = bindWindowsFunction(
  'advapi32',
  'int LookupAccountSidW(void *, void *, void *, void *, void *, void *, void *)',
);
const accountNamesBySid = new Map<string, string>();

/** Returns the account name, or the formatted `sid` if it has none. */
export function getAccountName(sid: Buffer): string {
  const id = formatSid(sid);
  if (!accountNamesBySid.has(id)) {
    const [name, domain] = [Buffer.alloc(2 * MAX_NAME_CHARACTERS), Buffer.alloc(2 * MAX_NAME_CHARACTERS)];
    const isResolved = lookUpAccount(
      null,
      sid,
      name,
      encodeUint32(MAX_NAME_CHARACTERS),
      domain,
      encodeUint32(MAX_NAME_CHARACTERS),
      encodeUint32(0),
    );
    accountNamesBySid.set(id, isResolved ? readWideString(name) : id);
  }
  return accountNamesBySid.get(id)!;
}
