import type { Destination } from '../../protocol/settings.ts';

/** The active file, then the rotated files, newest first. */
export function listOutputPaths(destination: Destination): string[] {
  if (destination.type !== 'file') return [];
  const { path, keep: rotatedFileCount = 5 } = destination;
  return [path, ...Array.from({ length: rotatedFileCount }, (_, index) => `${path}.${index + 1}`)];
}
