// The scanner process's result for a file. It depends only on the bytes and the packs, so it can be cached.
import type {
  CodeSignature,
  ContentFormat,
  Hashes,
  PeFields,
  PeStructure,
  PicketFields,
} from '../../protocol/events/record.ts';

/** Weights add up. A file is suspicious at `strong` and malicious at `malicious`. No trust signal offsets `certain`. */
export const WEIGHT = { none: 0, weak: 1, strong: 2, malicious: 4, certain: 100 };

export interface Signal {
  weight: number;
  reason: string;
  /** A word or two for the summary, such as "packed". */
  label?: string;
  /** Set on a mitigating signal, which is omitted from the reasons of a finding. */
  reassuring?: true;
}

/** Why an analysis is incomplete, and the verdict to use instead of `clean` if there is no finding. */
export interface IncompleteReason {
  verdict: 'error' | 'skipped';
  reason: string;
  /** The file is truncated, perhaps because it is still being written. */
  cutShort?: true;
  /** The file holds no program, so nothing is left unexamined. */
  notApplicable?: true;
}

export interface FileAnalysis extends Pick<PicketFields, 'models' | 'packer' | 'yara' | 'indicator' | 'family'> {
  signs: Signal[];
  gap?: IncompleteReason;
  size?: number;
  hash?: Hashes;
  format?: ContentFormat;
  pe?: PeFields;
  structure?: PeStructure;
  signature?: CodeSignature;
  /** Authenticode digests by algorithm, for lookup in the Windows catalogs. */
  catalogDigests?: Record<string, string>;
  /** Fingerprint of a family sample, in base64. Set only in fingerprint mode. */
  sample?: Record<'sha256' | 'image' | 'tlsh' | 'text', string> & { format: Exclude<ContentFormat, 'zip' | 'eicar'> };
  /** The archive members with the highest weights above zero. */
  members?: { name: string; examination: FileAnalysis }[];
  /** In an archive, the first files that were not fully examined, at any depth, and how many there are in all. */
  unexaminedMembers?: { listed: { path: string; reason: string }[]; count: number };
  /** Set in place of a result if the file exceeds the request's `maxBytes` or `timeBudgetMs`. */
  overBudget?: true;
  /** Set with an `error` gap if the path no longer leads to the requested file. */
  vanished?: true;
}

export function createIncompleteAnalysis(verdict: IncompleteReason['verdict'], reason: string): FileAnalysis {
  return { signs: [], gap: { verdict, reason } };
}

export function skipNonProgram(reason = 'It is not an executable.'): FileAnalysis {
  return { signs: [], gap: { verdict: 'skipped', reason, notApplicable: true } };
}

/** `container` is a description from containers.ts. */
export function skipContainer(container: string): FileAnalysis {
  return createIncompleteAnalysis('skipped', `It is ${container}, which Picket does not open.`);
}

export const OVER_BUDGET: FileAnalysis = { signs: [], overBudget: true };

export function createPayloadGap(payload: string | undefined): IncompleteReason | undefined {
  return payload ? { verdict: 'skipped', reason: `It contains ${payload}, which Picket does not open.` } : undefined;
}

/** Whether the file, or a part of it, could hold a program and was not examined. */
export function isIncomplete({ gap, unexaminedMembers }: FileAnalysis): boolean {
  return (gap !== undefined && !gap.notApplicable) || unexaminedMembers !== undefined;
}

export function sumWeights(signals: Signal[]): number {
  return signals.reduce((sum, { weight }) => sum + weight, 0);
}
