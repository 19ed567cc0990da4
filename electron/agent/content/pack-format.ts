// A stored pack is two lines of JSON: its summary, which can be read alone, and its parts.
import { hash } from 'node:crypto';
import { toJsonLine } from '../../instance/json-lines.ts';
import type { Pack, PackFile, PackPart, PackSummary } from '../../protocol/content.ts';
import { tryOrUndefined } from '../../common/errors.ts';

const FORMAT_VERSION = 1;
const NEWLINE = 0x0a;

export function encodePack({ name, source, parts }: Pack): string {
  const body = toJsonLine(parts);
  const counts = Object.fromEntries(parts.map(({ kind, count }) => [kind, count]));
  const summary: PackSummary = { name, source, added: new Date().toISOString(), sha256: hash('sha256', body), counts };
  return toJsonLine({ format: FORMAT_VERSION, ...summary }) + body;
}

export function decodeSummary(header: Buffer): PackSummary {
  const line = header.toString('utf8', 0, header.indexOf(NEWLINE));
  const { format, ...summary } = { ...tryOrUndefined(() => JSON.parse(line) as object) } as PackSummary & {
    format: number;
  };
  if (Number.isInteger(format) && format > FORMAT_VERSION)
    throw new Error(`pack format ${format} is from a newer version of Picket; expected ${FORMAT_VERSION}`);
  const { name, source, added, sha256, counts } = summary;
  const isValid =
    [name, source, added, sha256].every((field) => typeof field === 'string') &&
    counts instanceof Object &&
    Object.values(counts).every(Number.isInteger);
  if (format !== FORMAT_VERSION || !isValid) throw new Error('pack is damaged: invalid summary line');
  return summary;
}

export function verifyChecksum(bytes: Buffer): Buffer {
  if (hash('sha256', bytes.subarray(bytes.indexOf(NEWLINE) + 1)) !== decodeSummary(bytes).sha256)
    throw new Error('pack is damaged: SHA-256 mismatch');
  return bytes;
}

export interface LoadedFile extends PackFile {
  pack: string;
  kind: string;
}

export function decodeFiles(bytes: Buffer): LoadedFile[] {
  const pack = decodeSummary(bytes).name;
  const parts = JSON.parse(bytes.toString('utf8', bytes.indexOf(NEWLINE))) as PackPart[];
  return parts.flatMap(({ kind, files }) => files.map((file) => ({ ...file, pack, kind })));
}
