// Release 263b46a used English sentences as ids, keys and codes. This file reads that data, so its wording is frozen.
import { hash } from 'node:crypto';
import { getBaseName } from '../../common/text.ts';
import type { ExceptionKey } from '../../protocol/events/exception.ts';
import {
  serializeFacts,
  type LocatedFact,
  type PersistenceFact,
  type PersistenceTrigger,
} from '../../protocol/events/persistence.ts';

type Template = [template: string, type: PersistenceFact['type'], trigger?: PersistenceTrigger];

/** A placeholder is a field of the fact, or `{name}` for the file name. Of several for one type, the longest is first. */
const ENTRY_TEMPLATES: Template[] = [
  ['On the schedule "{schedule}", as {user}, this will run: {command}', 'command', 'cron'],
  ['At start-up or on a schedule, this will run: {command}', 'command', 'boot-or-schedule'],
  ['When a shell or a session starts, this will run: {command}', 'command', 'shell'],
  ['With the service {name}, this will run: {command}', 'command', 'unit'],
  ['At each login, this will run: {command}', 'command', 'login'],
  ['At the next login, this will run: {command}', 'command', 'next-login'],
  ['At start-up or login, this will run: {command}', 'command', 'boot-or-login'],
  ['On its schedule, this will run: {command}', 'command', 'task'],
  ['As a service, this will run: {command}', 'command', 'service'],
  ['Its jobs will run with: {command}', 'cron-variable'],
  ['The service {name} will load: {command}', 'unit-library'],
  ['The timer {name} will start its service: {value}', 'timer'],
  ['On its schedule, the component {value} will run.', 'component'],
  ['Whoever holds the key {fingerprint} ({value}) can log in over SSH and run: {command}', 'ssh-key'],
  ['Whoever holds the key {fingerprint} ({value}) can log in over SSH.', 'ssh-key'],
  ['Whoever holds the key {fingerprint} can log in over SSH and run: {command}', 'ssh-key'],
  ['Whoever holds the key {fingerprint} can log in over SSH.', 'ssh-key'],
  ['Every program will load {value}.', 'preload'],
  ['The account {user} has the full rights of root.', 'root-account'],
  ['The account {user} has its password outside the shadow file.', 'unshadowed-account'],
  ['The account {user} has no password.', 'passwordless-account'],
  ['The service account {user} exists, and cannot log in.', 'service-account'],
  ['The account {user} can log in, with the shell {value}.', 'login-account'],
  ['sudo will obey: {value}', 'sudo-rule'],
  ['Picket could not tell what {name} will run.', 'unparsed'],
  ["{user} is in the group {value}, which gives an administrator's power.", 'group-member'],
];
const PLACEHOLDER = /\{(\w+)\}/g;
/** Start of an entry's sentence within the space-joined reasons of an exception key. */
const ENTRY_BOUNDARY =
  / (?=On the schedule "|(?:At start-up or (?:on a schedule|login)|When a shell or a session starts|At (?:each|the next) login|On its schedule|As a service), th|With the service \S+, this will run: |Its jobs will run with: |The (?:service|timer) \S+ will (?:load|start its service): |The (?:service )?account \S+ (?:has|exists,|can log in,) |Whoever holds the key |Every program will load |sudo will obey: |Picket could not tell what |\S{1,256} is in the group )/;
const OMITTED_COUNT = /(?:^| )There are ([\d,]+) more lines?\.$/;
const ACTOR = / It was done by (?!.* It was done by ).*\.$/s;
const ESCALATION_PREFIX = 'It adds to other signs in the same incident.';
/** SHA-256 prefixes of the texts that ended a persistence alert's reasons: three fixed ones and the rules' descriptions. */
const CONCLUSION_DIGESTS = new Set(
  `
  XShXhjzT uGAHniEz F3kTEMjO Us-uUaKB l_vitkty 18V8vNTX qtqqm8GV 7Ci9Q3AO EvUdysHN T35ztgTs xLkzG7Dr ySnSoZ4l
  gVI3BcA2 -47GMzJ4 W7vnOIP4 YgniTxH3 bfs_nOv4 4irzx24i l3po5jsU hbdFTZG3 qyd5RBSs RXpkbqNn ZpIztUxz XZ6XAARY
  a48a-PmH D-9Vu77Y slMNMp4l J3mHXlhM YP7llBis V2Js33sY 5Z9puN-G hf6AixDN QcUdv4HZ 3ro6uJDd gzWbGwiP 7RId5GtJ
  vyNWxPzy VwfARMG4 SsCFEjFU x2_DpjKi cX8ulZEi Puuu9OXJ nG0Wc843 4SNx3jaL kpt02yI4 opcPWXE1 OGTBU8l4 tlRo-gsP
  LrvhZBC2 ddU20a48 ONN_0oa6 5klSfAwk NH1l6qhQ imeqSAd2 BVdP8C5k JXbcipXn JEzyJqw4 vJeS_xTq 3ocbr3ED MHVUOuKt
  57oIU61x IgOcw95n VaZoRPlE slekXPAA YY-3FCD1 6SSYYwca -R0PoKue dpN6oOFz rhuU4G6t Og50zMVw hjcL1TLk 1aqDT9Ce
  5UlRevak _-gD70Vj kZxiF9VG tLe6aQ98 0P5qoFDu r-l1UuRm 1nLiW2-h Bb-VIYW8 aiDXxLy7 Zqtb08CF LYmEmhgs`.split(/\s+/),
);
const MAX_CONCLUSION_LENGTH = 300;

interface LegacyFacts {
  facts: PersistenceFact[];
  omittedCount: number;
}

function formatLegacyEntry(fact: LocatedFact): string {
  const fields: Record<string, unknown> = { ...fact, name: getBaseName(fact.location) };
  const hasSameOptionalFields = (template: string): boolean =>
    fact.type !== 'ssh-key' ||
    (template.includes('{value}') === Boolean(fact.value) && template.includes('{command}') === Boolean(fact.command));
  const [template = ''] =
    ENTRY_TEMPLATES.find(
      ([candidate, type, trigger]) =>
        type === fact.type && trigger === fact.trigger && hasSameOptionalFields(candidate),
    ) ?? [];
  return template.replace(PLACEHOLDER, (_, name: string) => String(fields[name]));
}

export function computeLegacyEntryId(fact: LocatedFact, prefix = ''): string {
  return hash('sha256', prefix + formatLegacyEntry(fact), 'base64').slice(0, 16);
}

export function computeLegacyRegistryId(fact: LocatedFact): string {
  return computeLegacyEntryId(fact, `${fact.location} `);
}

/** Each placeholder ends at the first occurrence of the literal after it, and the last one at the final literal. */
function matchTemplate(template: string, text: string): Record<string, string> | undefined {
  const [prefix = '', ...segments] = template.split(PLACEHOLDER);
  if (!text.startsWith(prefix)) return undefined;
  const fields: Record<string, string> = {};
  for (let index = 0, offset = prefix.length; index < segments.length; index += 2) {
    const literal = segments[index + 1]!;
    const end = index + 2 < segments.length ? text.indexOf(literal, offset) : text.length - literal.length;
    if (end < offset || !text.startsWith(literal, end)) return undefined;
    if (segments[index] !== 'name') fields[segments[index]!] = text.slice(offset, end);
    offset = end + literal.length;
  }
  return fields;
}

/** An unrecognized `text` counts as a command, so that different sentences give different keys. */
export function parseLegacyEntry(text: string): PersistenceFact {
  for (const [template, type, trigger] of ENTRY_TEMPLATES) {
    const fields = matchTemplate(template, text);
    if (fields) return { type, trigger, ...fields };
  }
  return { type: 'command', command: text };
}

/** `text` has the entries, the omitted count and the actor, joined by spaces. */
function parseJoinedEntries(text: string): LegacyFacts {
  const withoutActor = text.replace(ACTOR, '');
  return {
    facts: withoutActor.replace(OMITTED_COUNT, '').split(ENTRY_BOUNDARY).map(parseLegacyEntry),
    omittedCount: Number(OMITTED_COUNT.exec(withoutActor)?.[1]!.replaceAll(',', '') ?? 0),
  };
}

/** For a stored persistence alert with no `picket.persistence`. */
export function parseLegacyReasons(reasons: string[]): LegacyFacts {
  const ownReasons = reasons.filter((reason) => !reason.startsWith(ESCALATION_PREFIX));
  return parseJoinedEntries(ownReasons.slice(0, -1).join(' '));
}

function removeConclusion(text: string): string {
  for (let index = Math.max(0, text.length - MAX_CONCLUSION_LENGTH); index < text.length; index++) {
    if (text[index] === ' ' && CONCLUSION_DIGESTS.has(hash('sha256', text.slice(index + 1), 'base64url').slice(0, 8)))
      return text.slice(0, index);
  }
  return text;
}

function convertEntriesToFacts(joinedReasons: string): string {
  const { facts, omittedCount } = parseJoinedEntries(removeConclusion(joinedReasons));
  return serializeFacts(facts, omittedCount);
}

export function hasLegacyContentChange(changes: string[] = []): boolean {
  return changes.some((change) => change.startsWith('Its content'));
}

export function isLegacyDecoyAlert(message: string): boolean {
  return message.startsWith('A decoy document was ');
}

function getLegacyVariant(detector: string | undefined, message: string): string | undefined {
  if (detector === 'ransomware')
    return isLegacyDecoyAlert(message) ? `decoy-${/was (\w+)/.exec(message)?.[1]}` : undefined;
  if (detector === 'integrity') return /^A protected \w+ was deleted/.test(message) ? 'deleted' : undefined;
  return detector === 'indicator' && message.startsWith('Someone logged in') ? 'login' : undefined;
}

/** Converts the parts of a stored key that were sentences, or that only the alert's `message` expressed. */
export function upgradeLegacyKey({ detector, rule, ...fields }: ExceptionKey, message: string): ExceptionKey {
  // Only a persistence key has `entries`, as its last field, so `facts` is in its position in a current key.
  const facts = fields.entries && convertEntriesToFacts(fields.entries);
  return { detector, rule: rule ?? getLegacyVariant(detector, message), ...fields, facts };
}
