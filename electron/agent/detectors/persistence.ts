import { FILE_STATE_TYPES, REGISTRY_STATE_TYPES } from '../../protocol/events/event-types.ts';
import {
  serializeFacts,
  type PersistenceEntry,
  type PersistenceFact,
  type PersistenceKind,
} from '../../protocol/events/persistence.ts';
import type { Alert, PicketRecord } from '../../protocol/events/record.ts';
import type { Severity } from '../../protocol/events/severity.ts';
import { formatCount } from '../../common/text.ts';
import { parseLegacyEntry, parseLegacyReasons } from '../core/legacy-sentences.ts';
import { createFileKey, extractPaths } from './correlation-key.ts';
import type { DetectorDefinition } from './detector.ts';
import { WEIGHTS } from './weights.ts';
import { describeActor, createAlert } from './create-alert.ts';
import { findRuleMatchingCommand } from './sigma/command-rules.ts';

const MAX_DISPLAYED_ENTRIES = 5;

const KIND_DESCRIPTIONS: Record<PersistenceKind, [subject: string, technique: string]> = {
  cron: ['scheduled job', 'T1053.003'],
  script: ['start-up script', 'T1037'],
  shell: ['shell start-up command', 'T1546.004'],
  unit: ['service', 'T1543.002'],
  autostart: ['login program', 'T1547.013'],
  'ssh-key': ['SSH key', 'T1098.004'],
  preload: ['library for every program', 'T1574.006'],
  account: ['user account', 'T1136.001'],
  group: ['system administrator', 'T1098'],
  sudoers: ['sudo rule', 'T1548.003'],
  launchd: ['launch agent or daemon', 'T1543.001'],
  task: ['scheduled task', 'T1053.005'],
  'startup-folder': ['login program', 'T1547.001'],
  'run-key': ['login program', 'T1547.001'],
  service: ['service', 'T1543.003'],
};

const TEMPORARY_PATH_COMMAND =
  /(^|[;&|(]\s{0,9}|\b(sh|bash|nohup|exec|source|setsid|python3?|perl|node)\s{1,9}|^\.\s{1,9}|ld_preload=)["']?\/(private\/)?(tmp|var\/tmp|dev\/shm|users\/shared)\//;
const WINDOWS_TEMPORARY_PATH_COMMAND =
  /(\\(temp|users\\public)|%te?mp%)\\[^"]{0,260}\.(exe|dll|bat|cmd|ps1|vbs|js|hta|scr)\b/;
/** Only administrators can write to these directories, and Windows and installers routinely register programs there. */
const WINDOWS_INSTALL_PATH =
  /^"?(\\\?\?\\)?(%(systemroot|windir|programfiles[^%]*)%|\\systemroot|system32|[a-z]:\\(windows|program files( \(x86\))?|programdata\\microsoft\\windows defender))\\/;
const SCRIPT_HOST = /\b(cmd|powershell|pwsh|wscript|cscript|mshta|rundll32|regsvr32)(\.exe)?\b/;

/** Returns the reason why an entry is suspicious, or undefined. */
export function getSuspicionReason({
  command: text = '',
  weight,
}: Pick<PersistenceFact, 'command' | 'weight'>): string | undefined {
  const command = text.toLowerCase();
  if (weight === 'grave') return 'This is rare on a healthy computer, and gives whoever did it full control.';
  const rule = findRuleMatchingCommand(text);
  if (rule) return rule.why;
  const usesTemporaryPath =
    TEMPORARY_PATH_COMMAND.test(command) || (weight !== 'routine' && WINDOWS_TEMPORARY_PATH_COMMAND.test(command));
  return usesTemporaryPath
    ? 'It runs something from a temporary folder, where installed software does not live.'
    : undefined;
}

function isRoutine(kind: PersistenceKind, { command = '', weight }: PersistenceEntry): boolean {
  const lowercaseCommand = command.toLowerCase();
  return (
    weight === 'routine' ||
    ((kind === 'service' || kind === 'task') &&
      WINDOWS_INSTALL_PATH.test(lowercaseCommand) &&
      !SCRIPT_HOST.test(lowercaseCommand))
  );
}

function detectPersistence(event: PicketRecord): Alert[] {
  const { persistence, update } = event.picket ?? {};
  if (!persistence || update) return [];
  const { kind, entries } = persistence;
  const [subject, technique] = KIND_DESCRIPTIONS[kind];
  const suspicionReason = entries.map(getSuspicionReason).find(Boolean);
  const severity: Severity = suspicionReason
    ? 'high'
    : entries.every((entry) => isRoutine(kind, entry))
      ? 'low'
      : 'medium';
  const locationName = event.file?.name ?? event.registry?.path.split('\\').at(-1);
  const message =
    event.event.action === 'found'
      ? `A suspicious ${subject} was already here: ${locationName}`
      : `A new ${subject} was added: ${locationName}`;

  const displayedEntries = entries
    .toSorted((a, b) => Number(!getSuspicionReason(a)) - Number(!getSuspicionReason(b)))
    .slice(0, MAX_DISPLAYED_ENTRIES);
  const omittedCount = entries.length - displayedEntries.length;
  const alert = createAlert(event, message, {
    detector: 'persistence',
    severity,
    evidence: WEIGHTS.weakSignal,
    reasons: [
      ...displayedEntries.map(({ text }) => text),
      ...(omittedCount > 0 ? [`There are ${formatCount(omittedCount, 'more line')}.`] : []),
      ...describeActor(event),
      suspicionReason ?? 'Installers add such things, and so do intruders who want a way back in.',
    ],
    persistence: { kind, entries: displayedEntries, omitted: omittedCount || undefined },
    diff: event.picket?.diff,
    advice: suspicionReason
      ? 'Unless you set this up yourself, disconnect from the network and tell your IT team before you remove it.'
      : 'If you just set this up or installed something, there is nothing to do. Otherwise remove it, or ask your IT team.',
  });
  return [{ ...alert, threat: { technique: { id: technique } } }];
}

function getAlertFacts({ picket: { persistence, reasons } }: Alert): {
  facts: PersistenceFact[];
  omittedCount: number;
} {
  if (!persistence) return parseLegacyReasons(reasons);
  return {
    facts: persistence.entries.map((entry) => (entry.type ? (entry as PersistenceFact) : parseLegacyEntry(entry.text))),
    omittedCount: persistence.omitted ?? 0,
  };
}

export const persistenceDetector: DetectorDefinition = {
  id: 'persistence',
  eventTypes: [...FILE_STATE_TYPES, ...REGISTRY_STATE_TYPES],
  create: () => ({ detect: detectPersistence }),
  getExceptionKey(alert, defaultKey) {
    const { facts, omittedCount } = getAlertFacts(alert);
    const { file, picket } = alert;
    // In these cases the entries do not include every command that will run.
    const dependsOnContent =
      omittedCount > 0 ||
      facts.some(({ type, command }) => type === 'unparsed' || `${command} `.startsWith(`${file?.path} `));
    return {
      ...defaultKey,
      command: undefined,
      entries: picket.persistence?.entries.map(({ text }) => text).join(' ') ?? picket.reasons.join(' '),
      facts: serializeFacts(facts, omittedCount),
      sha256: dependsOnContent ? file?.hash?.sha256 : undefined,
    };
  },
  getCorrelationKeys(alert) {
    const commands = getAlertFacts(alert).facts.flatMap(({ command, value }) => [value, command].filter(Boolean));
    return { subject: extractPaths(commands.join('\n')).map((path) => createFileKey(alert, path)) };
  },
};
