import { crc32, deflateRawSync } from 'node:zlib';

interface ZipEntry {
  content: string | Buffer;
  isEncrypted?: boolean;
  stored?: boolean;
  /** The number of central directory entries that point to the same data, as in a zip bomb. */
  copyCount?: number;
}

export function createZip(files: Record<string, string | Buffer | ZipEntry>): Buffer {
  const localEntries: Buffer[] = [];
  const centralDirectory: Buffer[] = [];
  let offset = 0;
  for (const [name, file] of Object.entries(files)) {
    const {
      content,
      isEncrypted = false,
      stored = false,
      copyCount = 1,
    } = typeof file === 'string' || Buffer.isBuffer(file) ? { content: file } : file;
    const [uncompressedBytes, nameBytes] = [Buffer.from(content), Buffer.from(name)];
    const entryData = stored ? uncompressedBytes : deflateRawSync(uncompressedBytes);
    const fields = Buffer.alloc(26);
    fields.writeUInt16LE(20);
    fields.writeUInt16LE(0x800 | Number(isEncrypted), 2);
    fields.writeUInt16LE(stored ? 0 : 8, 4);
    [crc32(uncompressedBytes), entryData.length, uncompressedBytes.length].forEach((value, fieldIndex) =>
      fields.writeUInt32LE(value, 10 + 4 * fieldIndex),
    );
    fields.writeUInt16LE(nameBytes.length, 22);
    const trailingFields = Buffer.alloc(14);
    trailingFields.writeUInt32LE(offset, 10);
    for (let copy = 0; copy < copyCount; copy++)
      centralDirectory.push(Buffer.concat([Buffer.from('PK\x01\x02\x14\x00'), fields, trailingFields, nameBytes]));
    localEntries.push(Buffer.concat([Buffer.from('PK\x03\x04'), fields, nameBytes, entryData]));
    offset += localEntries.at(-1)!.length;
  }
  const endRecord = Buffer.alloc(22);
  endRecord.write('PK\x05\x06');
  endRecord.writeUInt16LE(centralDirectory.length, 8);
  endRecord.writeUInt16LE(centralDirectory.length, 10);
  endRecord.writeUInt32LE(Buffer.concat(centralDirectory).length, 12);
  endRecord.writeUInt32LE(offset, 16);
  return Buffer.concat([...localEntries, ...centralDirectory, endRecord]);
}
