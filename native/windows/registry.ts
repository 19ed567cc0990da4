import { encodeUint32, readWideString, bindWindowsFunction } from './system.ts';

const HIVES: Record<string, number> = { HKCU: 0x80000001 | 0, HKLM: 0x80000002 | 0, HKU: 0x80000003 | 0 };
const KEY_READ = 0x20019;
const ERROR_MORE_DATA = 234;
const STRING_TYPES = [1, 2];
const MAX_NAME_CHARACTERS = 16_384;

const openKey = bindWindowsFunction(
  'advapi32',
  'int RegOpenKeyExW(intptr_t, const char16_t *, uint32_t, uint32_t, void *)',
);
const closeKey = bindWindowsFunction('advapi32', 'int RegCloseKey(intptr_t)');
const getSubkeyByIndex = bindWindowsFunction(
  'advapi32',
  'int RegEnumKeyExW(intptr_t, uint32_t, void *, void *, void *, void *, void *, void *)',
);
const getValueByIndex = bindWindowsFunction(
  'advapi32',
  'int RegEnumValueW(intptr_t, uint32_t, void *, void *, void *, void *, void *, void *)',
);

const nameBuffer = Buffer.alloc(2 * MAX_NAME_CHARACTERS);
let dataBuffer = Buffer.alloc(16 * 1024);

/** Calls `readValue` with increasing indexes until it returns false. A key that cannot be opened is treated as empty. */
function enumerateKey(path: string, read: (key: number, index: number) => boolean): void {
  const [hive = '', ...subkeySegments] = path.split('\\');
  const handle = Buffer.alloc(8);
  if (openKey(HIVES[hive]!, subkeySegments.join('\\'), 0, KEY_READ, handle) !== 0) return;
  const key = Number(handle.readBigInt64LE());
  for (let index = 0; read(key, index); index++);
  closeKey(key);
}

export function listSubkeys(path: string): string[] {
  const names: string[] = [];
  enumerateKey(path, (key, index) => {
    const length = encodeUint32(MAX_NAME_CHARACTERS);
    return (
      getSubkeyByIndex(key, index, nameBuffer, length, null, null, null, null) === 0 &&
      names.push(nameBuffer.toString('utf16le', 0, 2 * length.readUInt32LE())) > 0
    );
  });
  return names;
}

/** Names are read by their reported length, because a leading NUL is a known technique for hiding a value. */
export function readStringValues(path: string): Map<string, string> {
  const values = new Map<string, string>();
  const readValue = (key: number, index: number): boolean => {
    const [length, type, size] = [encodeUint32(MAX_NAME_CHARACTERS), encodeUint32(0), encodeUint32(dataBuffer.length)];
    const status = getValueByIndex(key, index, nameBuffer, length, null, type, dataBuffer, size);
    if (status === ERROR_MORE_DATA && size.readUInt32LE() > dataBuffer.length) {
      dataBuffer = Buffer.alloc(size.readUInt32LE());
      return readValue(key, index);
    }
    if (status === 0 && STRING_TYPES.includes(type.readUInt32LE())) {
      values.set(
        nameBuffer.toString('utf16le', 0, 2 * length.readUInt32LE()),
        readWideString(dataBuffer.subarray(0, size.readUInt32LE())),
      );
    }
    return status === 0;
  };
  enumerateKey(path, readValue);
  return values;
}
