// Snapshots of small text files, stored only to compute diffs.
import { isUtf8 } from 'node:buffer';
import { structuredPatch } from 'diff';
import { getBaseName, truncateText } from '../../../common/text.ts';
import { redactText } from '../../redaction/redact.ts';
import { MASK } from '../../redaction/secret-spans.ts';
import type { FileEntry, MonitoringPolicy } from '../../core/file-entry.ts';

const MAX_SNAPSHOT_BYTES = 64 * 1024;
const MAX_DIFF_LINES = 200;
const MAX_DIFF_LINE_LENGTH = 500;
const MAX_EDIT_LENGTH = 2000;
const READABLE_BY_OTHERS = 0o044;

const SECRET_NAME_PATTERN =
  /shadow|passw|secret|credential|token|keytab|keyring|^id_|_keys?\d?\b|\.(key|pem|p12|pfx|jks|kdbx|gpg|ppk|psk|nmconnection)\b|^\.?(netrc|pgpass|env|my\.cnf|npmrc|pypirc)\b|\.env$/i;
const SECRET_CONTENT_PATTERN = /PRIVATE KEY|PuTTY-User-Key|AGE-SECRET-KEY|Static key V1/;

/** Detects key and password files by name and content. `createSnapshot` also checks the mode. */
export function isSecret(path: string, content: Buffer): boolean {
  return SECRET_NAME_PATTERN.test(getBaseName(path)) || SECRET_CONTENT_PATTERN.test(content.toString('latin1'));
}

export function createSnapshot(
  path: string,
  content: Buffer,
  { mode }: FileEntry,
  { persistence }: MonitoringPolicy,
): string | undefined {
  if (content.length > MAX_SNAPSHOT_BYTES || !isUtf8(content) || content.includes(0)) return undefined;
  if (isSecret(path, content) || persistence === 'ssh-key' || (!persistence && !(mode & READABLE_BY_OTHERS)))
    return undefined;
  return redactSnapshot(content.toString());
}

export function redactSnapshot(text: string): string {
  return redactText(text.replaceAll('\r\n', '\n'));
}

/** A mask with the quotes, scheme and punctuation that an earlier release removed together with the value. */
const PADDED_MASK = /[ "']{0,3}(?:(?:basic|bearer|token) )?\[redacted\]["',;]{0,3}/gi;

function normalizeMasks(text: string): string {
  return text.replace(PADDED_MASK, MASK);
}

/** A unified diff without file headers. */
export function createDiff(before: string, after: string): string | undefined {
  // A read-only check sees snapshots that `upgradeSnapshots` has not rewritten.
  const currentLines = new Map(after.split('\n').map((line) => [normalizeMasks(line), line]));
  const unchangedLines = new Set(after.split('\n'));
  const previousText = redactText(before)
    .split('\n')
    .map((line) => (unchangedLines.has(line) ? line : (currentLines.get(normalizeMasks(line)) ?? line)))
    .join('\n');
  const hunks =
    structuredPatch('', '', previousText, after, '', '', { context: 2, maxEditLength: MAX_EDIT_LENGTH })?.hunks ?? [];
  const lines = hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines: body }) => [
    `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
    ...body.filter((line) => !line.startsWith('\\')).map((line) => truncateText(line, MAX_DIFF_LINE_LENGTH)),
  ]);
  if (lines.length > MAX_DIFF_LINES) lines.splice(MAX_DIFF_LINES, Infinity, '…');
  return lines.join('\n') || undefined;
}
