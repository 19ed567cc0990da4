// Computes the exception key of an alert: the fields that an exception matches.
import { createHmac, hash } from 'node:crypto';
import { getExceptionFields } from '../../protocol/events/event-types.ts';
import type { ExceptionKey } from '../../protocol/events/exception.ts';
import { createFieldReader } from '../../protocol/events/fields.ts';
import type { Alert } from '../../protocol/events/record.ts';
import { formatEndpoint } from '../../common/text.ts';
import { isInterpreter } from '../detectors/executable-roles.ts';
import { normalizeCommand, replaceIdsOutsideUrls } from '../detectors/normalize-ids.ts';
import { getKeyHooks } from '../detectors/registry.ts';
import { MASK } from '../redaction/secret-spans.ts';

/** Whether redaction or truncation may have removed part of `text`. */
export function isIncomplete(text: string): boolean {
  return text.includes(MASK) || text.includes('…');
}

/** The fields that a later alert must equal to match. `digest` covers the text that redaction or truncation removed. */
export function getExceptionKey(alert: Alert): ExceptionKey {
  const { picket, rule, process, user, file, registry, destination } = alert;
  const fields = getExceptionFields(alert);
  const includesParent = fields.command === 'always';
  const includesCommand =
    includesParent || (fields.command === 'if-interpreter' && process && isInterpreter(process.name));
  // Keys are compared as JSON, so the properties that only hooks set are listed too, to fix their order.
  const defaultKey: ExceptionKey = {
    detector: picket.detector,
    rule: rule?.id,
    program: replaceIdsOutsideUrls(process?.executable ?? process?.name),
    parent: includesParent ? replaceIdsOutsideUrls(process?.parent?.executable ?? process?.parent?.name) : undefined,
    command: normalizeCommand(picket.command ?? (includesCommand ? process?.command_line : undefined)),
    user: user?.name,
    file: replaceIdsOutsideUrls(file?.path ?? registry?.path),
    entries: undefined,
    facts: undefined,
    address:
      fields.address === 'destination'
        ? destination && formatEndpoint(destination)
        : (createFieldReader(fields.address)(alert) as string | undefined),
    severity: undefined,
    sha256: undefined,
    digest: picket.digest,
  };
  return getKeyHooks(picket.detector).getExceptionKey?.(alert, defaultKey) ?? defaultKey;
}

/** Keyed, because alerts are forwarded and a plain hash would let a receiver test guesses of a password. */
export function computeDigest(rawKey: ExceptionKey, digestKey: string): string {
  return createHmac('sha256', digestKey).update(computeFingerprint(rawKey)).digest('base64url').slice(0, 22);
}

export function computeFingerprint(exceptionKey: ExceptionKey): string {
  return hash('sha256', JSON.stringify({ ...exceptionKey, entries: undefined }), 'base64');
}
