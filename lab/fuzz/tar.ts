import { createSync, WriteEntry } from 'tar';

/** `files` maps paths to contents. The result is deterministic. */
export function createTar(files: Record<string, string | Uint8Array>): Buffer {
  const entries = Object.entries(files).map(([path, data]) => new WriteEntry({ path, mtime: new Date(0) }, data));
  return Buffer.concat([...createSync({}, entries)]);
}
