// Reads VS_VERSIONINFO: a tree of blocks, each with a length, a key in UTF-16, a value and children, on 4-byte bounds.
import type { PeImage } from './image.ts';
import type { Resource } from './resources.ts';

const RT_VERSION = 16;
const BLOCK_HEADER_SIZE = 6;
const MAX_BLOCK_SIZE = 0xffff;

interface Block {
  key: string;
  valueLength: number;
  /** The value, then the children. */
  body: Buffer;
}

const alignOffset = (offset: number): number => (offset + 3) & ~3;

function readUtf16String(bytes: Buffer): string {
  let end = 0;
  while (end + 1 < bytes.length && (bytes[end] || bytes[end + 1])) end += 2;
  return bytes.toString('utf16le', 0, end);
}

function parseBlocks(bytes: Buffer): Block[] {
  const blocks: Block[] = [];
  for (let offset = 0; offset + BLOCK_HEADER_SIZE <= bytes.length;) {
    const length = bytes.readUInt16LE(offset);
    if (length < BLOCK_HEADER_SIZE) break;
    const block = bytes.subarray(offset, offset + length);
    const key = readUtf16String(block.subarray(BLOCK_HEADER_SIZE));
    const body = block.subarray(alignOffset(BLOCK_HEADER_SIZE + 2 * key.length + 2));
    blocks.push({ key, valueLength: block.readUInt16LE(2), body });
    offset += alignOffset(length);
  }
  return blocks;
}

/** The first table of version strings, such as CompanyName. */
export function readVersion(image: PeImage, resources: Resource[]): Map<string, string> {
  const resource = resources.find(({ path }) => path[0] === RT_VERSION);
  if (!resource) return new Map();
  const [root] = parseBlocks(image.readBytes(resource.rva, Math.min(resource.size, MAX_BLOCK_SIZE)));
  if (root?.key !== 'VS_VERSION_INFO') {
    image.faults.add('version-block');
    return new Map();
  }
  const strings = parseBlocks(root.body.subarray(alignOffset(root.valueLength))).find(
    ({ key }) => key === 'StringFileInfo',
  );
  const [table] = strings ? parseBlocks(strings.body) : [];
  return new Map(table && parseBlocks(table.body).map(({ key, body }) => [key, readUtf16String(body)]));
}
