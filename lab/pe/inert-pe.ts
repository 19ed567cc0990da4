// Builds a PE file with given header values and nothing else: its sections are empty, so it holds no code.
import {
  DOS_HEADER,
  FILE_HEADER,
  OPTIONAL_HEADER,
  PE32_FIELDS,
  PE32_PLUS,
  PE32_PLUS_FIELDS,
  SECTION_HEADER,
  SECTION_HEADER_SIZE,
  type Layout,
  type PeHeaders,
} from '../../electron/agent/scanner/pe/headers.ts';

const MAX_OPTIONAL_HEADER_BYTES = 240;

export function writeFields(
  bytes: Buffer,
  baseOffset: number,
  layout: Layout,
  values: Partial<Record<string, number>>,
): void {
  for (const [name, [offset, width]] of Object.entries(layout)) {
    const value = values[name];
    if (!value) continue;
    if (width === 8) bytes.writeBigUInt64LE(value < 2 ** 64 ? BigInt(value) : 2n ** 64n - 1n, baseOffset + offset);
    else bytes.writeUIntLE(value, baseOffset + offset, width);
  }
}

export function buildInertPe(headers: PeHeaders): Buffer {
  const is64Bit = headers.Magic === PE32_PLUS;
  const optionalHeaderOffset = headers.e_lfanew + 24;
  const sectionTableOffset = optionalHeaderOffset + headers.SizeOfOptionalHeader;
  const bytes = Buffer.alloc(
    sectionTableOffset + MAX_OPTIONAL_HEADER_BYTES + headers.NumberOfSections * SECTION_HEADER_SIZE,
  );
  for (let index = 0; index < headers.NumberOfSections; index++) {
    const section = { VirtualAddress: 0x1000 * (index + 1), VirtualSize: 0x1000 };
    writeFields(bytes, sectionTableOffset + index * SECTION_HEADER_SIZE, SECTION_HEADER, section);
  }
  writeFields(bytes, 0, DOS_HEADER, { ...headers, e_magic: 0x5a4d });
  bytes.write('PE', headers.e_lfanew);
  writeFields(bytes, headers.e_lfanew + 4, FILE_HEADER, { ...headers, Machine: is64Bit ? 0x8664 : 0x14c });
  writeFields(
    bytes,
    optionalHeaderOffset,
    { ...OPTIONAL_HEADER, ...(is64Bit ? PE32_PLUS_FIELDS : PE32_FIELDS) },
    headers,
  );
  return bytes;
}
