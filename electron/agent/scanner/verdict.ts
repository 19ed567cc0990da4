// Computes a verdict from a file's analysis, name and origin, and the user's allow list.
import { isFinding, type CodeSignature, type Verdict } from '../../protocol/events/record.ts';
import { formatCount } from '../../common/text.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../common/time.ts';
import { getMasqueradingSignals } from './masquerading.ts';
import { isIncomplete, WEIGHT, sumWeights, type FileAnalysis, type Signal } from './file-analysis.ts';

/** Each verdict has its own score range, so that scores never contradict verdicts. */
const SCORE_RANGES = { clean: [0, 0.49], suspicious: [0.5, 0.89], malicious: [0.9, 1] } as const;
const MAX_LISTED_MEMBERS = 3;

export interface ScanContext {
  path: string;
  /** Where it was downloaded from. */
  origin?: string;
  /** Milliseconds since it was written. */
  age?: number;
}

/** Returns the reason if the file is allowed, otherwise undefined. */
export type AllowList = (analysis: FileAnalysis, path?: string) => string | undefined;

export interface Assessment {
  verdict: Verdict;
  reasons: string[];
  score?: number;
  analysis: FileAnalysis;
}

function formatAge(age: number): string {
  if (age < MINUTE_MS) return 'just now';
  const [unit, noun] = age < HOUR_MS ? [MINUTE_MS, 'minute'] : age < 2 * DAY_MS ? [HOUR_MS, 'hour'] : [DAY_MS, 'day'];
  return `${formatCount(Math.floor(age / unit), noun)} ago`;
}

function getTrustSignals(signature: CodeSignature | undefined): Signal[] {
  const name = signature?.subject_name;
  const createNeutralSignals = (label: string, reason: string): Signal[] => [{ weight: WEIGHT.none, label, reason }];
  if (signature?.exists === false) return createNeutralSignals('unsigned', 'It has no signature to say who made it.');
  switch (signature?.status) {
    case 'trusted':
      return [{ weight: -WEIGHT.strong, reason: `It is signed by ${name}, and has not been changed since.` }];
    case 'self-signed':
      return createNeutralSignals(
        'self-signed',
        `It is signed in the name of ${name}, but only by itself, which proves nothing.`,
      );
    case 'untrusted':
      return createNeutralSignals(
        'not verifiably signed',
        `It is signed in the name of ${name}, but no trusted authority vouches for that.`,
      );
    case 'expired':
      return createNeutralSignals(
        'not verifiably signed',
        `It is signed by ${name}, with a certificate that has expired.`,
      );
    default:
      return [];
  }
}

function getOriginSignals(
  { origin, age }: ScanContext,
  { format, signature }: FileAnalysis,
  otherSignals: Signal[],
): Signal[] {
  if (!origin || !format || format === 'zip') return [];
  const label = `downloaded${age === undefined ? '' : ` ${formatAge(age)}`}`;
  // Most downloads are benign, so the origin has weight only together with other signals.
  const hasWeight = !signature?.trusted && sumWeights(otherSignals) > 0;
  return [{ weight: hasWeight ? WEIGHT.weak : WEIGHT.none, label, reason: `It was downloaded from ${origin}.` }];
}

function summarizeSignals(signals: Signal[]): string[] {
  const labels = [...new Set(signals.flatMap(({ label }) => label ?? []))];
  if (labels.length < 2) return [];
  return [`It is ${labels.slice(0, -1).join(', ')}${labels.length > 2 ? ',' : ''} and ${labels.at(-1)}.`];
}

function listGapReasons({ gap, unexaminedMembers }: FileAnalysis): string[] {
  const { listed: listedMembers = [], count = 0 } = unexaminedMembers ?? {};
  return [
    ...(gap ? [gap.reason] : []),
    ...listedMembers.map(({ path, reason }) => `Its file ${path} was not fully examined. ${reason}`),
    ...(count > listedMembers.length
      ? [`${formatCount(count - listedMembers.length, 'more file')} in it could not be fully examined.`]
      : []),
  ];
}

function assessSignals(analysis: FileAnalysis, scanContext: ScanContext): Assessment {
  const { signature, format, models, gap } = analysis;
  const contentSignals = [
    ...getTrustSignals(signature),
    ...analysis.signs,
    ...getMasqueradingSignals(scanContext.path, format),
  ];
  const signals = [...contentSignals, ...getOriginSignals(scanContext, analysis, contentSignals)];
  const weight = sumWeights(signals);
  const verdict = weight >= WEIGHT.malicious ? 'malicious' : weight >= WEIGHT.strong ? 'suspicious' : 'clean';
  const gapReasons = listGapReasons(analysis);
  if (verdict === 'clean' && gapReasons.length > 0)
    return { verdict: gap?.verdict ?? 'skipped', reasons: gapReasons, analysis };

  const [minScore, maxScore] = SCORE_RANGES[verdict];
  const likelihood = weight > WEIGHT.certain / 2 ? 1 : Math.max(models?.stack ?? 0, models?.ember ?? 0);
  const score = Number((minScore + (maxScore - minScore) * likelihood).toFixed(4));
  if (verdict === 'clean') return { verdict, score, reasons: signals.map(({ reason }) => reason), analysis };
  const relevantSignals = signals.filter(({ reassuring: isMitigating }) => !isMitigating);
  const reasons = relevantSignals.toSorted((a, b) => b.weight - a.weight).map(({ reason }) => reason);
  // A finding takes precedence over an incomplete analysis. Otherwise truncating one byte would hide it.
  const gaps = isIncomplete(analysis) ? gapReasons : [];
  return { verdict, score, reasons: [...summarizeSignals(relevantSignals), ...reasons, ...gaps], analysis };
}

function assessContent(analysis: FileAnalysis, scanContext: ScanContext, allowList: AllowList): Assessment {
  const fileAssessment = assessSignals(analysis, scanContext);
  const members = (analysis.members ?? [])
    .filter((member) => !allowList(member.examination))
    .map(({ name, examination: memberAnalysis }) => ({
      name,
      // The outermost archive lists what was not examined, by its full path.
      ...assessContent({ ...memberAnalysis, unexaminedMembers: undefined }, { ...scanContext, path: name }, allowList),
    }));
  const flaggedMembers = members.filter(({ verdict }) => isFinding(verdict)).sort((a, b) => b.score! - a.score!);
  const [topMember] = flaggedMembers;
  const familyMember = [...flaggedMembers, ...members].find((member) => member.analysis.family);
  const family = familyMember?.analysis.family;
  if (!topMember) {
    if (!family) return fileAssessment;
    const reason = `Its file ${familyMember.name} resembles a sample of the family ${family.name}.`;
    return { ...fileAssessment, reasons: [...fileAssessment.reasons, reason], analysis: { ...analysis, family } };
  }
  const reasons = flaggedMembers
    .slice(0, MAX_LISTED_MEMBERS)
    .flatMap(({ name, verdict, reasons: memberReasons }) => [`It holds a ${verdict} file, ${name}.`, ...memberReasons]);
  if (flaggedMembers.length > MAX_LISTED_MEMBERS) reasons.push('Other files in it were flagged too.');
  const { verdict, score } =
    isFinding(fileAssessment.verdict) && fileAssessment.score! > topMember.score! ? fileAssessment : topMember;
  const { indicator = topMember.analysis.indicator, yara = topMember.analysis.yara } = analysis;
  return {
    verdict,
    score,
    reasons: isFinding(fileAssessment.verdict)
      ? [...fileAssessment.reasons, ...reasons]
      : [...reasons, ...listGapReasons(analysis)],
    analysis: { ...analysis, indicator, yara, family },
  };
}

export function computeVerdict(analysis: FileAnalysis, scanContext: ScanContext, allowList: AllowList): Assessment {
  const assessment = assessContent(analysis, scanContext, allowList);
  const isFlagged = isFinding(assessment.verdict);
  const allowReason = isFlagged || assessment.analysis.family ? allowList(analysis, scanContext.path) : undefined;
  if (!allowReason) return assessment;
  const analysisWithoutFamily = { ...analysis, family: undefined };
  if (!isFlagged) return { ...assessment, analysis: analysisWithoutFamily };
  const reasons = [allowReason, `Otherwise it would be ${assessment.verdict}.`, ...assessment.reasons];
  return { verdict: 'clean', score: 0, reasons, analysis: analysisWithoutFamily };
}
