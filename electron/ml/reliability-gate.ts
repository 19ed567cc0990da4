// Selects the samples that an unsupervised ensemble may learn. It is generic in the sample and model types.
import { computeAccuracy, computeFluctuation, computeMajorityVote } from './block-reliability.ts';
import { createSeededRandom } from './random.ts';

const MIN_MEMBER_WEIGHT = 0.2;
const MAX_PENDING_SUBJECTS = 256;
const MAX_VARIANTS = 16;
const SAMPLES_PER_VARIANT = 3;

export interface GateSettings {
  /** Qmin and Qmax. A block is rated each time that it has grown by the smaller. */
  minBlockSize: number;
  maxBlockSize: number;
  maxFluctuation: number;
  /** A subject that keeps changing is promoted after this long, unless it is part of an incident. */
  maxHoldingPeriod: number;
}

export interface Candidate {
  time: number;
  /** Whether each model of the ensemble classifies the sample as abnormal. */
  votes: boolean[];
  /** Samples of one subject share a holding period. A new variant restarts it. */
  subject: number;
  variant: number;
  /** The holding period: how long the subject must gain no new variant. The property name is a stored format. */
  spell: number;
}

/** A label from outside the ensemble, which overrides the models' votes. */
export type SampleLabel = 'incident' | 'expected' | undefined;

export interface EnsembleMember<Model> {
  model: Model;
  weight: number;
}

/** Plain data, to be stored. */
export interface GateState<Sample> {
  block: Sample[];
  probation: Map<number, { began: number; changed: number; spell: number; variants: Map<number, Sample[]> }>;
  ratings: number;
}

export function createGateState<Sample>(): GateState<Sample> {
  return { block: [], probation: new Map(), ratings: 0 };
}

/** Adds `models`, drops members below MIN_MEMBER_WEIGHT, and keeps the newest `limit` members. */
export function updateMembers<Model>(
  members: EnsembleMember<Model>[],
  models: Model[],
  limit: number,
): EnsembleMember<Model>[] {
  return [
    ...members.filter(({ weight }) => weight >= MIN_MEMBER_WEIGHT),
    ...models.map((model) => ({ model, weight: 1 })),
  ].slice(-limit);
}

/**
 * The paper resets the ensemble when a block never passes, which an attacker could force. Here the trusted models
 * remain, and that block enters a holding period, like every sample that the ensemble classifies as abnormal.
 */
export class ReliabilityGate<Sample extends Candidate> {
  constructor(
    private readonly state: GateState<Sample>,
    private readonly settings: GateSettings,
    private readonly getLabel: (sample: Sample) => SampleLabel,
  ) {}

  /** Returns the samples that may now be learned. A block that passes multiplies each member's weight by its accuracy. */
  offerSample(sample: Sample, members: EnsembleMember<unknown>[]): Sample[] {
    const { state, settings } = this;
    if (state.block.push(sample) % settings.minBlockSize !== 0) return [];
    const weights = members.map(({ weight }) => weight);
    const votedSamples = state.block.map((candidate) => {
      const label = this.getLabel(candidate);
      const { votes } = candidate;
      return {
        candidate,
        standing: label,
        votes,
        isAbnormal: label ? label === 'incident' : computeMajorityVote(votes, weights),
      };
    });
    const isReliable =
      computeFluctuation(votedSamples, weights, createSeededRandom(state.ratings++)) <= settings.maxFluctuation;
    if (!isReliable && votedSamples.length < settings.maxBlockSize) return [];

    state.block = [];
    if (isReliable)
      members.forEach(
        (member, index) => (member.weight *= computeAccuracy(votedSamples, ({ votes }) => votes[index]!)),
      );
    const admittedSamples: Sample[] = [];
    for (const { candidate, standing: label, isAbnormal } of votedSamples) {
      if (label === 'incident') state.probation.delete(candidate.subject);
      else if (label === 'expected' || (isReliable && !isAbnormal)) admittedSamples.push(candidate);
      else this.deferSample(candidate);
    }
    return [...admittedSamples, ...this.promoteSamples(sample.time)];
  }

  private deferSample(sample: Sample): void {
    const { probation: pendingSubjects } = this.state;
    const { time, subject, variant, spell: holdingPeriod } = sample;
    const pendingSubject = pendingSubjects.get(subject) ?? {
      began: time,
      changed: time,
      spell: holdingPeriod,
      variants: new Map<number, Sample[]>(),
    };
    pendingSubjects.delete(subject);
    pendingSubjects.set(subject, pendingSubject);
    if (pendingSubjects.size > MAX_PENDING_SUBJECTS) pendingSubjects.delete(pendingSubjects.keys().next().value!);
    pendingSubject.spell = Math.max(pendingSubject.spell, holdingPeriod);
    const samples = pendingSubject.variants.get(variant) ?? [];
    if (samples.length === 0) pendingSubject.changed = time;
    if (samples.length === 0 && pendingSubject.variants.size < MAX_VARIANTS)
      pendingSubject.variants.set(variant, samples);
    if (samples.length < SAMPLES_PER_VARIANT) samples.push(sample);
  }

  private promoteSamples(now: number): Sample[] {
    const { probation: pendingSubjects } = this.state;
    const promotedSamples: Sample[] = [];
    for (const [
      subject,
      { began: startTime, changed: changeTime, spell: holdingPeriod, variants },
    ] of pendingSubjects) {
      if (now - changeTime < holdingPeriod && now - startTime < this.settings.maxHoldingPeriod) continue;
      pendingSubjects.delete(subject);
      const samples = [...variants.values()].flat();
      if (!samples.some((sample) => this.getLabel(sample) === 'incident')) promotedSamples.push(...samples);
    }
    return promotedSamples;
  }
}
