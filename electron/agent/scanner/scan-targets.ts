// Enumerates the files under the requested paths, and classifies those that need no scanner process.
import { lstatSync, readdirSync, readSync, statSync } from 'node:fs';
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { getPlatform } from '../../../native/platform.ts';
import { joinChildPath, listDirectory, toSystemPath } from '../../instance/raw-path.ts';
import { tryOrUndefined } from '../../common/errors.ts';
import { detectContainer, EDGE_BYTES } from './containers.ts';
import { skipContainer, skipNonProgram, createIncompleteAnalysis, type FileAnalysis } from './file-analysis.ts';
import { isCloudPlaceholder, readHead, withOpenFile } from '../core/file-access.ts';
import { detectFormat } from './format.ts';
import { createUnreadableAnalysis } from './scanner.ts';
import type { ScanContext } from './verdict.ts';

const TIME_SLICE_MS = 30;

export interface ScanTarget extends ScanContext {
  /** Whether the user named this path, as opposed to a directory that contains it. */
  isExplicit: boolean;
  size?: number;
  /** Absent if the scanner process must analyze the file. */
  analysis?: FileAnalysis;
}

const [headBuffer, tailBuffer] = [Buffer.alloc(EDGE_BYTES), Buffer.alloc(EDGE_BYTES)];

function classifyNonExecutable(descriptor: number, size: number): FileAnalysis {
  const readEdge = (buffer: Buffer, offset: number): Buffer =>
    buffer.subarray(0, readSync(descriptor, buffer, 0, EDGE_BYTES, offset));
  const head = readEdge(headBuffer, 0);
  const container = detectContainer(head, size > EDGE_BYTES ? readEdge(tailBuffer, size - EDGE_BYTES) : head);
  return container ? skipContainer(container) : skipNonProgram();
}

function inspectPath(path: string, isExplicit: boolean, scansAllFiles: boolean): ScanTarget | string[] {
  const createSkippedTarget = (reason: string): ScanTarget => ({ path, isExplicit, analysis: skipNonProgram(reason) });
  try {
    const stats = (isExplicit ? statSync : lstatSync)(toSystemPath(path));
    if (stats.isDirectory()) return listDirectory(path).sort();
    if (stats.isSymbolicLink()) return createSkippedTarget('It is a link, and links inside folders are not followed.');
    if (!stats.isFile()) return createSkippedTarget('It is not a regular file.');
    if (isCloudPlaceholder(stats))
      return { path, isExplicit, analysis: createIncompleteAnalysis('skipped', 'It is stored only in the cloud.') };
    return withOpenFile(path, isExplicit, (descriptor) => {
      if (!scansAllFiles && !detectFormat(readHead(descriptor), path))
        return { path, isExplicit, analysis: classifyNonExecutable(descriptor, stats.size) };
      const { origin } = getPlatform().fileAttributes.readAttributes(path, descriptor);
      return {
        path,
        isExplicit,
        size: stats.size,
        origin,
        age: Date.now() - (stats.birthtimeMs || stats.ctimeMs),
      };
    });
  } catch (error) {
    return { path, isExplicit, analysis: createUnreadableAnalysis(error) };
  }
}

/** With `scansAllFiles`, non-executable files are also sent to the scanner. */
export function* iterateTargets(path: string, scansAllFiles: boolean, isExplicit = true): Generator<ScanTarget> {
  const targetOrNames = inspectPath(path, isExplicit, scansAllFiles);
  if (!Array.isArray(targetOrNames)) yield targetOrNames;
  else for (const name of targetOrNames) yield* iterateTargets(joinChildPath(path, name), scansAllFiles, false);
}

/** Estimates the target count for the progress display. Yields to the event loop after each time slice. */
export async function countTargets(paths: string[], signal: AbortSignal): Promise<number> {
  const directories = paths.filter((path) => tryOrUndefined(() => statSync(path).isDirectory()));
  let count = paths.length - directories.length;
  while (directories.length > 0 && !signal.aborted) {
    await yieldToEvents();
    for (const deadline = performance.now() + TIME_SLICE_MS; directories.length > 0 && performance.now() < deadline;) {
      const directory = directories.pop()!;
      const entries = tryOrUndefined(() => readdirSync(directory, { withFileTypes: true }));
      // An unreadable directory produces one result.
      if (!entries) count++;
      for (const entry of entries ?? []) {
        if (entry.isDirectory()) directories.push(joinChildPath(directory, entry.name));
        else count++;
      }
    }
  }
  return count;
}
