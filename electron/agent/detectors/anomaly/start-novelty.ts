// Novelty features of a process start: executable, parent, user, hour and sibling sequence.
import { hashText, createSequenceFacts } from '../../../ml/frequencies.ts';
import { getOperatingSystem } from '../../../protocol/events/operating-system.ts';
import type { PicketRecord, ProcessFields } from '../../../protocol/events/record.ts';
import { DAY_MS, HOUR_MS } from '../../../common/time.ts';
import { getDisplayName, isInterpreter, isShell, hasTemporaryPath } from '../executable-roles.ts';
import type { Lineage } from './lineage.ts';
import { createFact, normalizeText, scaleToUnitRange, type Measurement, type Observation } from './observation.ts';

const MAX_WORDS = 24;
const TIME_BUCKET_MS = 4 * HOUR_MS;
/** Processes that normally start shells. */
const SHELL_HOST_PATTERN =
  /term|tty|konsole|tmux|screen|sshd|login|cron|systemd|launchd|^(node|code|explorer|svchost|services|init)\b/;
const WEB_ADDRESS_PATTERN = /\b(https?|ftp):\/\/|\b\d{1,3}(\.\d{1,3}){3}:\d/i;

/** Identifies an executable by its normalized path, or by its name and verified signer at any path. */
function measureExecutableNovelty(
  { executable, code_signature }: ProcessFields,
  processName: string,
  observation: Observation,
): number {
  const nameNovelty = observation.recordFact(createFact('name', processName));
  // Polling may capture only the name. A missing path does not count as novel.
  if (!executable) return nameNovelty / 2;
  const path = normalizeText(executable);
  const pathNovelty = observation.recordFact(createFact('program', path));
  const directoryNovelty = observation.recordFact(createFact('folder', path.replace(/[^\\/]*$/, '')));
  const signer = code_signature?.subject_name;
  if (!signer) return (pathNovelty * (1 + directoryNovelty)) / 2;
  const signerNovelty = observation.recordFact(createFact('signer', signer));
  return (
    (Math.min(pathNovelty, observation.recordFact(createFact(`signed ${signer}`, processName))) *
      (1 + Math.min(directoryNovelty, signerNovelty))) /
    2
  );
}

function getArgumentText({ command_line = '' }: ProcessFields): string {
  return command_line.slice(0, 2048).replace(/^\s*("[^"]*"?|\S*)/, '');
}

function measureWordNovelty(text: string, processName: string, observation: Observation): number {
  const words = [...new Set(normalizeText(text).split(/[^\p{L}]+/u))]
    .filter((word) => word.length > 1)
    .slice(0, MAX_WORDS);
  const context = hashText(`words ${processName}`);
  const novelty = words.reduce((sum, word) => sum + observation.recordFact([context, hashText(word)]), 0);
  return novelty / Math.max(words.length, 4);
}

export function measureStart(
  event: PicketRecord,
  time: number,
  observation: Observation,
  lineage: Lineage,
): Measurement {
  const process = event.process!;
  const { name, parent, executable = '' } = process;
  const processName = normalizeText(name);
  const parentName = normalizeText(parent?.name ?? '');
  const parentActivity = lineage.getRecentActivity(parent);

  const pattern = createFact(`child ${parentName}`, processName);
  const pairNovelty = observation.recordFact(pattern);
  const executableNovelty = measureExecutableNovelty(process, processName, observation);
  const text = getArgumentText(process);
  const argumentNovelty = measureWordNovelty(text, processName, observation);
  const userNovelty = event.user
    ? observation.recordWeightedFact(createFact(`user ${processName}`, event.user.name))
    : 0;
  const hourNovelty = observation.recordWeightedFact(
    createFact(`hour ${processName}`, String(Math.floor((time % DAY_MS) / TIME_BUCKET_MS))),
  );
  const sources = [
    WEB_ADDRESS_PATTERN.test(text) && 'web',
    hasTemporaryPath(text) && 'scratch',
    hasTemporaryPath(executable) && 'stored',
  ];
  const [urlNovelty = 0, temporaryArgumentNovelty = 0, temporaryExecutableNovelty = 0] = sources.map((source) =>
    source ? observation.recordFact(createFact(`source ${parentName} ${processName}`, source)) : 0,
  );

  // Intrusions usually involve an interpreter as parent or child, so those starts get more weight.
  const isInterpreterProcess = isInterpreter(name);
  const interpreterRatio = (Number(isInterpreterProcess) + Number(isInterpreter(parentName))) / 2;
  const weight = 0.25 + 0.75 * Math.max(interpreterRatio, temporaryExecutableNovelty);
  const sequence = createSequenceFacts(hashText(`order ${parentName}`), parentActivity.childHashes, pattern[1]);
  observation.facts.push(...sequence);
  parentActivity.addChild(
    pattern[1],
    pairNovelty === 1 || observation.frequencies.getCount(pattern) > 0
      ? observation.frequencies.computeSurprise(sequence)
      : 0,
  );
  const row = [
    executableNovelty / 2,
    pairNovelty / 2,
    pairNovelty * Math.sqrt(interpreterRatio),
    argumentNovelty * (isInterpreterProcess ? 1 : 0.5),
    Math.max(
      temporaryExecutableNovelty,
      Math.max(urlNovelty, temporaryArgumentNovelty) * (isInterpreterProcess ? 1 : 0.5),
    ),
    userNovelty / 2,
    hourNovelty / 4,
    2 * parentActivity.scoreAncestry(observation),
    parentActivity.addToBurst(weight * Math.max(pairNovelty, argumentNovelty), time),
    scaleToUnitRange(parentActivity.sequenceSurprise, 8) / 2,
  ];

  const isFromApplication =
    parent !== undefined &&
    !isInterpreter(parentName) &&
    !SHELL_HOST_PATTERN.test(parentName) &&
    !parentActivity.hasShellAncestor;
  // The shell ancestor of a build tool is not always observed, so on Unix the parent must be a learned program.
  const isParentEstablished =
    getOperatingSystem(event) === 'windows' ||
    observation.getNovelty(createFact('name', parentName)) < 1 ||
    parentActivity.steps.length === 0;
  lineage.addProcess(
    process.entity_id,
    { pattern, weight, isBreakout: isInterpreterProcess && isFromApplication && isParentEstablished, anomalyCount: 0 },
    parentActivity,
    isShell(parentName) || parentName === 'node',
  );

  const [childLabel, parentLabel] = [getDisplayName(name), getDisplayName(parent?.name ?? '')];
  const describeNovelty: Measurement['describeNovelty'] = (auxiliaryVerb, period) => [
    parent && pairNovelty === 1 && `${parentLabel} ${auxiliaryVerb} never started ${childLabel} here ${period}.`,
    executableNovelty >= 0.5 && executable && `This copy of ${childLabel} ${auxiliaryVerb} not run here ${period}.`,
    executableNovelty === 1 && 'No other program has run from its folder.',
    temporaryExecutableNovelty === 1 && 'It is stored in a temporary or download folder.',
    pairNovelty < 1 && urlNovelty === 1 && `${parentLabel} ${auxiliaryVerb} not given it a web address ${period}.`,
    pairNovelty < 1 &&
      temporaryArgumentNovelty === 1 &&
      `${parentLabel} ${auxiliaryVerb} not given it a temporary or downloaded file ${period}.`,
    userNovelty >= 0.5 && `The user ${event.user!.name} ${auxiliaryVerb} never run it here ${period}.`,
    executableNovelty < 0.5 && argumentNovelty >= 0.5 && 'Most of its arguments are new for this program.',
    hourNovelty >= 0.5 && `It ${auxiliaryVerb} not run at this time of day ${period}.`,
  ];
  return { row, pattern, describeNovelty };
}
