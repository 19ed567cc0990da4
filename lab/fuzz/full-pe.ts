import { DIRECTORY, readTables } from '../../electron/agent/scanner/pe/headers.ts';
import { createInertPe } from './samples.ts';

const [SECTION_START, SECTION_SIZE, HEADERS_SIZE] = [0x1000, 0x800, 0x400];
const SUBDIRECTORY_FLAG = 0x80000000;

function encodeUint32s(...values: number[]): Buffer {
  return Buffer.from(Uint32Array.from(values).buffer);
}

function encodeVersionBlock(key: string, body: Buffer): Buffer {
  const header = Buffer.from(`\0\0\0${key}\0${key.length % 2 ? '\0' : ''}`, 'utf16le');
  header.writeUInt16LE(header.length + body.length);
  return Buffer.concat([header, body]);
}

/** A small PE with no code, and one of each table that Picket reads. */
export function createFullPe(is64Bit: boolean): Buffer {
  const imageBase = 0x400000;
  const headers = { NumberOfSections: 1, ImageBase: imageBase, AddressOfEntryPoint: SECTION_START };
  const file = createInertPe({ wide: is64Bit, headers, sections: [['.text', SECTION_SIZE, 0x60000020]] });
  let nextAddress = SECTION_START;
  /** Returns the relative virtual address of `content`. */
  const appendToSection = (content: Buffer | string): number => {
    const address = nextAddress;
    nextAddress += (Buffer.from(content).copy(file, HEADERS_SIZE + address - SECTION_START) + 8) & ~7;
    return address;
  };
  const encodePointers = (...values: number[]): Buffer =>
    encodeUint32s(...values.flatMap((value) => (is64Bit ? [value, 0] : value)));

  const [libraryAddress, nameAddress] = [appendToSection('ws2_32.dll'), appendToSection('\0\0GetProcAddress')];
  const thunksAddress = appendToSection(
    Buffer.concat([
      encodePointers(nameAddress),
      is64Bit ? encodeUint32s(23, 2 ** 31) : encodeUint32s(2 ** 31 + 23),
      encodePointers(0),
    ]),
  );
  const version = ['CompanyName', '040904b0', 'StringFileInfo', 'VS_VERSION_INFO'].reduce(
    (innerBlock, key) => encodeVersionBlock(key, innerBlock),
    Buffer.from('Example\0', 'utf16le') as Buffer,
  );
  const createResourceLevel = (id: number, target: number): number[] => [0, 0, 0, 0x10000, id, target];
  const tables: Record<Exclude<keyof typeof DIRECTORY, 'certificates'>, Buffer> = {
    imports: encodeUint32s(thunksAddress, 0, 0, libraryAddress, thunksAddress, 0, 0, 0, 0, 0),
    delayImports: Buffer.concat([encodeUint32s(1, libraryAddress, 0, thunksAddress, thunksAddress)], 64),
    exports: encodeUint32s(0, 0, 0, libraryAddress, 1, 2, 1, appendToSection(encodeUint32s(nameAddress, nameAddress)), appendToSection(encodeUint32s(nameAddress + 2)), appendToSection(encodeUint32s(1))),
    resources: encodeUint32s(...createResourceLevel(16, SUBDIRECTORY_FLAG + 24), ...createResourceLevel(1, SUBDIRECTORY_FLAG + 48), ...createResourceLevel(1033, 72), appendToSection(version), version.length),
    exceptions: encodeUint32s(nameAddress, nameAddress + 8, appendToSection(encodeUint32s(0x21, nameAddress, nameAddress + 8, nameAddress))),
    relocations: encodeUint32s(SECTION_START, 12, 0xa010a008),
    tls: encodePointers(0, 0, 0, imageBase + appendToSection(encodePointers(imageBase + nameAddress, 0))),
    loadConfig: Buffer.concat([encodeUint32s(256)], 256),
    dotNet: encodeUint32s(72, 0, appendToSection('BSJB\0\0\0\0\0\0\0\0\0\0\0\0v4.0.30319')),
  }; // prettier-ignore
  const { directoriesOffset } = readTables(file);
  for (const [kind, table] of Object.entries(tables))
    encodeUint32s(appendToSection(table), table.length).copy(
      file,
      directoriesOffset + 8 * DIRECTORY[kind as keyof typeof tables],
    );
  Buffer.concat([Buffer.from('DanS'), encodeUint32s(0, 0, 0, 0x1047809, 3), Buffer.from('Rich')]).copy(file, 0x80);
  return file;
}
