import type { PersistenceFact, PersistenceTrigger } from '../../../../protocol/events/persistence.ts';

export const POWERSHELL_SCRIPT = /\.ps1$/i;

export interface SourceFile {
  path: string;
  content: Buffer;
  /** `content` decoded as UTF-8. */
  text: string;
}

export function createCommandFact(trigger: PersistenceTrigger, command: string): PersistenceFact {
  return { type: 'command', trigger, command };
}

/** Returns `facts`, or an `unparsed` fact if there are none, so that an unparsable file still raises an alert. */
export function addUnparsedFallback(facts: PersistenceFact[]): PersistenceFact[] {
  return facts.length > 0 ? facts : [{ type: 'unparsed' }];
}

/** For the files of Windows programs, which honour a byte order mark. A Unix shell does not. */
export function decodeWindowsText(content: Buffer, defaultEncoding: 'utf8' | 'latin1'): string {
  const byteOrderMark = content.toString('hex', 0, 3);
  if (byteOrderMark.startsWith('fffe')) return new TextDecoder('utf-16le').decode(content);
  if (byteOrderMark.startsWith('feff')) return new TextDecoder('utf-16be').decode(content);
  return byteOrderMark === 'efbbbf' ? content.toString('utf8', 3) : content.toString(defaultEncoding);
}
