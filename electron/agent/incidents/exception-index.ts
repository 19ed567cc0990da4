// Finds the exception that matches an alert.
import type { Exception, ExceptionKey } from '../../protocol/events/exception.ts';
import type { Alert } from '../../protocol/events/record.ts';
import { canReadRecord } from '../core/authorization.ts';
import { redactCommandLine, redactSentence } from '../redaction/redact.ts';
import { MASK } from '../redaction/secret-spans.ts';
import { computeDigest, getExceptionKey, computeFingerprint } from './exception-keys.ts';

/** The trace truncates a command line at this many bytes, so one of that length may be incomplete. */
const TRACED_COMMAND_BYTES = 16_384;
/** One word or one quoted string with no expansion, and the punctuation that an earlier release masked with it. */
const PLAIN_VALUE = /^ ?(?:(?:basic|bearer|token) )?(?:[^\s;|&`$<>()"']+|"[^"`$;|&<>]*"|'[^';|&<>]*')["',;}]{0,4}$/i;

/** Whether `text` equals `template` with each mask replaced by a `PLAIN_VALUE`. */
function matchesTemplate(template: string | undefined, text: string | undefined): boolean {
  if (template === undefined || text === undefined || !template.includes(MASK)) return template === text;
  const [prefix = '', ...literals] = template.split(MASK);
  let offset = prefix.length;
  return (
    text.startsWith(prefix) &&
    literals.every((literal, index) => {
      const isLast = index === literals.length - 1;
      const end = isLast ? text.length - literal.length : text.indexOf(literal, offset + 1);
      const value = text.slice(offset, Math.max(end, 0));
      offset = end + literal.length;
      return text.startsWith(literal, end) && PLAIN_VALUE.test(value);
    })
  );
}

function getTemplateFingerprint(key: ExceptionKey): string {
  return computeFingerprint({ ...key, command: undefined, facts: undefined });
}

function isTemplate({ command = '', facts = '', digest }: ExceptionKey): boolean {
  return digest === undefined && (command + facts).includes(MASK);
}

/** Redacts a key derived from an alert of an earlier release, without making it match more alerts. */
export function redactKey(key: ExceptionKey, digestKey: string): ExceptionKey {
  if (key.digest) return key;
  const command = key.command && redactCommandLine(key.command, undefined, Infinity);
  const entries = key.entries && redactSentence(key.entries, Infinity);
  // A fact's continuation lines start with a space.
  const facts = key.facts?.replace(/[^\n]+(?:\n [^\n]*)*/g, (fact) => redactSentence(fact, Infinity));
  if (command === key.command && facts === key.facts) return { ...key, entries };
  return { ...key, command, entries, facts, digest: isTemplate(key) ? undefined : computeDigest(key, digestKey) };
}

/** Exceptions are compared with an alert before its redaction. Only a key with masks and no digest is a template. */
export class ExceptionIndex {
  private readonly exceptionsByKey: Map<string, Exception[]>;

  constructor(exceptions: Exception[]) {
    this.exceptionsByKey = Map.groupBy(
      exceptions,
      ({ covers }) =>
        covers.digest ??
        (isTemplate(covers) ? `template ${getTemplateFingerprint(covers)}` : computeFingerprint(covers)),
    );
  }

  findException(rawAlert: Alert, digestKey: string): Exception | undefined {
    if (this.exceptionsByKey.size === 0) return undefined;
    const key = getExceptionKey(rawAlert);
    const commandLine = (key.command && rawAlert.process?.command_line) ?? '';
    if (commandLine.length <= TRACED_COMMAND_BYTES && Buffer.byteLength(commandLine) >= TRACED_COMMAND_BYTES - 1)
      return undefined;
    const getExceptions = (indexKey: string): Exception[] => this.exceptionsByKey.get(indexKey) ?? [];
    return [
      ...getExceptions(computeFingerprint(key)),
      ...getExceptions(computeDigest(key, digestKey)),
      ...getExceptions(`template ${getTemplateFingerprint(key)}`).filter(
        ({ covers }) => matchesTemplate(covers.command, key.command) && matchesTemplate(covers.facts, key.facts),
      ),
    ].find(({ only }) => !only || canReadRecord(only, rawAlert));
  }
}
