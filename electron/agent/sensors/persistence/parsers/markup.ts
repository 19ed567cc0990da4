// The libraries and the size limit that the launchd and Task Scheduler parsers share.
import type * as Xml from 'fast-xml-parser';
import type * as Plist from 'plist';
import type { PersistenceKind } from '../../../../protocol/events/persistence.ts';

const MAX_MARKUP_BYTES = 256 * 1024;

export let markupLibraries: { plist: typeof Plist; xml: typeof Xml } | undefined;

/** Must complete before `requests` are parsed. Loads nothing unless one of them is a launchd job or a scheduled task. */
export async function loadMarkupParsers(requests: { persistence?: PersistenceKind }[]): Promise<void> {
  if (requests.some(({ persistence }) => persistence === 'launchd' || persistence === 'task'))
    markupLibraries ??= { plist: await import('plist'), xml: await import('fast-xml-parser') };
}

export function assertSize(size: number): void {
  if (size > MAX_MARKUP_BYTES) throw new RangeError(`Markup size ${size} exceeds ${MAX_MARKUP_BYTES}`);
}
