// Removes secrets from command lines, text and records, in time linear in their length.
import { createFieldReader, listFieldsWith } from '../../protocol/events/fields.ts';
import type { PicketFields, PicketRecord, ProcessFields } from '../../protocol/events/record.ts';
import { createPersistenceEntry, isRenderable, type PersistenceEntry } from '../../protocol/events/persistence.ts';
import { truncateText } from '../../common/text.ts';
import { findNamedArguments, findNamedSecrets } from './named-secrets.ts';
import { findPositionalSecrets } from './positional-secrets.ts';
import { selectFinders } from './prefilter.ts';
import { classifyName, isSecretValue } from './secret-names.ts';
import { MASK, SecretSpans } from './secret-spans.ts';
import { ShellSyntax } from './shell-syntax.ts';
import { findSecretsByFormat } from './token-formats.ts';

const MAX_COMMAND_LENGTH = 16_384;
const MAX_PARENT_COMMAND_LENGTH = 1024;
/** This many characters after `maxLength` are parsed too, to recognise a secret that spans the truncation point. */
const LOOKAHEAD_LENGTH = 16_384;
const PRIVATE_KEY_BODY = /(BEGIN[A-Z ]{0,20} PRIVATE KEY(?: BLOCK)?-{5}\r?\n)(?:[\w\s+/=:,]|-(?!-))+(?=\n|$)/g;

function maskSecrets(text: string, args: string[] | undefined, isFileLine: boolean): string {
  const finders = selectFinders(text);
  if (!finders) return text;
  const syntax = new ShellSyntax(text, args?.join(' ') === text ? args : undefined);
  const spans = new SecretSpans(syntax);
  if (finders === 'all') {
    findNamedSecrets(spans, isFileLine);
    findSecretsByFormat(spans);
    for (const command of syntax.commands) findNamedArguments(spans, command);
  }
  for (const command of syntax.commands) findPositionalSecrets(spans, command);
  return spans.applyMasks();
}

/** `args` gives the word boundaries, on systems that preserve argv. */
export function redactCommandLine(commandLine: string, args: string[] | undefined, maxLength: number): string {
  const parsedLength = maxLength + LOOKAHEAD_LENGTH;
  if (commandLine.length <= parsedLength) return truncateText(maskSecrets(commandLine, args, false), maxLength);
  let remainingLength = parsedLength;
  const parsedArgs = args?.flatMap((arg) => {
    const prefix = remainingLength >= 0 ? [arg.slice(0, remainingLength)] : [];
    remainingLength -= arg.length + 1;
    return prefix;
  });
  const maskedText = maskSecrets(commandLine.slice(0, parsedLength), parsedArgs, false);
  // Masking can shorten the text so that its last word, possibly a partial secret, ends before `maxLength`.
  return truncateText(
    `${maskedText.length > maxLength ? maskedText : maskedText.slice(0, maskedText.lastIndexOf(' ') + 1)}…`,
    maxLength,
  );
}

type ProcessReference = NonNullable<ProcessFields['parent']>;

function redactProcessFields<T extends ProcessReference>(fields: T, maxLength: number): T {
  const { command_line, args } = fields;
  const redactedCommand = command_line && redactCommandLine(command_line, args, maxLength);
  return { ...fields, args: undefined, command_line: redactedCommand } as T;
}

/** Many events share one process object, and many processes share one parent object. */
const redactionCache = {
  processes: new WeakMap<ProcessReference, ProcessFields>(),
  parents: new WeakMap<ProcessReference, ProcessReference>(),
};

/** Ancestors and hashes are kept only if `includeDetails`: on every event they would double the database size. */
export function redactProcess(process: ProcessFields, includeDetails: boolean): ProcessFields {
  const cachedResult = includeDetails ? undefined : redactionCache.processes.get(process);
  if (cachedResult) return cachedResult;
  const { parent } = process;
  if (parent && !redactionCache.parents.has(parent))
    redactionCache.parents.set(parent, redactProcessFields(parent, MAX_PARENT_COMMAND_LENGTH));
  const result = redactProcessFields(process, MAX_COMMAND_LENGTH);
  result.parent = parent && redactionCache.parents.get(parent);
  if (includeDetails) return result;
  result.ancestors = result.hash = undefined;
  if (process.command_line) redactionCache.processes.set(process, result);
  return result;
}

/** For scripts and configuration files. A line that ends in a backslash is parsed together with the next. */
export function redactText(text: string): string {
  return text
    .replace(PRIVATE_KEY_BODY, `$1${MASK}`)
    .split(/(?<!\\)\n/)
    .map((line) => maskSecrets(line, undefined, true))
    .join('\n');
}

/** For a field of a recording. Masks the entire `value` if `name` denotes a secret. */
export function redactField(name: string, value: string): string {
  return classifyName(name) === 'certain' &&
    /(?:password|secret|token|key)$/i.test(name) &&
    isSecretValue(value, 'certain')
    ? MASK
    : redactText(value);
}

const TEXT_FIELDS = listFieldsWith('redaction')
  .filter(([, rule]) => rule === 'text')
  .map(([path]) => ({ keys: path.split('.'), readField: createFieldReader(path) }));

/** Copies the objects along the path, because the detectors read the original. */
function replaceField<T>(object: T, [key, ...childKeys]: string[], value: string): T {
  return { ...object, [key!]: childKeys.length > 0 ? replaceField(object[key as keyof T], childKeys, value) : value };
}

/** Redacts each field that has `redaction: 'text'` in the field table. */
export function redactTextFields<T extends PicketRecord>(record: T): T {
  for (const { keys, readField } of TEXT_FIELDS) {
    const value = readField(record);
    if (typeof value === 'string') record = replaceField(record, keys, redactText(value));
  }
  return record;
}

/** Redacts a sentence that quotes a command or a line after its first colon. */
export function redactSentence(sentence: string, maxLength = MAX_PARENT_COMMAND_LENGTH): string {
  const start = sentence.includes(': ') ? sentence.indexOf(': ') + 2 : 0;
  return sentence.slice(0, start) + truncateText(redactText(sentence.slice(start)), maxLength);
}

/** Renders the sentence again from the redacted fields. An entry of an imported record may have only a sentence. */
function redactEntry({ text, ...fields }: PersistenceEntry): PersistenceEntry {
  for (const name of ['command', 'value', 'user', 'schedule'] as const)
    fields[name] &&= truncateText(redactText(fields[name]), MAX_PARENT_COMMAND_LENGTH);
  return isRenderable(fields) ? createPersistenceEntry(fields) : { text: redactSentence(text), ...fields };
}

/** Detectors receive persistence entries, sudo commands and URLs unredacted, so their `reasons` are redacted too. */
export function redactDetails(picket: PicketFields): PicketFields {
  const { command, persistence, reasons, detector } = picket;
  if (command === undefined && !persistence && detector !== 'persistence') {
    const hasUrl = (reason: string): boolean => reason.includes('://');
    return reasons?.some(hasUrl)
      ? { ...picket, reasons: reasons.map((reason) => (hasUrl(reason) ? redactText(reason) : reason)) }
      : picket;
  }
  const entries = persistence?.entries.map(redactEntry) ?? [];
  const redactedTexts = new Map(persistence?.entries.map(({ text }, index) => [text, entries[index]!.text]));
  return {
    ...picket,
    command: command && redactCommandLine(command, undefined, MAX_PARENT_COMMAND_LENGTH),
    reasons: reasons?.map((reason) => redactedTexts.get(reason) ?? redactSentence(reason)),
    persistence: persistence && { ...persistence, entries },
  };
}
