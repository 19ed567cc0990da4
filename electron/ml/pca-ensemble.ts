// Ni, Chen, Tong and Li: weighted PCA models that follow drift, and learn only what the reliability gate lets through.
import { fitPca, computePcaScore, type PcaModel, type PcaSettings } from './pca.ts';
import { sampleItems, createSeededRandom } from './random.ts';
import {
  createGateState,
  ReliabilityGate,
  updateMembers,
  type Candidate,
  type GateSettings,
  type GateState,
  type EnsembleMember,
  type SampleLabel,
} from './reliability-gate.ts';

export interface EnsembleSettings extends PcaSettings, GateSettings {
  /** T in the paper. */
  modelCount: number;
  /** How many rows the first models are trained on. */
  initialRowCount: number;
  /** Number of previous rows retained, so that a new model is not trained on the last block alone. */
  reservoirSize: number;
}

export interface TrainingSample extends Candidate {
  row: Float64Array;
}

/** Plain data, to be stored. */
export interface EnsembleState<Sample> {
  members: EnsembleMember<PcaModel>[];
  gate: GateState<Sample>;
  /** Admitted since the last model was trained. */
  fresh: Float64Array[];
  memory: Float64Array[];
  updates: number;
}

export interface EnsembleUpdate {
  /** Numbers of new rows learned, and of those that were promoted after a holding period. */
  learned: number;
  promoted: number;
  added: number;
  dropped: number;
  weights: number[];
}

/** The gate keeps only a few samples of each pending subject, so each promoted sample is duplicated this many times. */
const PROMOTED_COPIES = 3;
/** Fraction of the reservoir that each model is trained on. Identical models could not measure block reliability. */
const SUBSAMPLE_RATIO = 0.8;

export function createEnsembleState<Sample>(): EnsembleState<Sample> {
  return { members: [], gate: createGateState(), fresh: [], memory: [], updates: 0 };
}

export class PcaEnsemble<Sample extends TrainingSample> {
  /** Each model's vote on the row that was scored last. */
  readonly votes: boolean[] = [];
  private readonly gate: ReliabilityGate<Sample>;
  private promotedCount = 0;

  constructor(
    readonly state: EnsembleState<Sample>,
    private readonly settings: EnsembleSettings,
    private readonly getLabel: (sample: Sample) => SampleLabel,
  ) {
    this.gate = new ReliabilityGate(state.gate, settings, getLabel);
  }

  /** The weighted sum of the models' scores: abnormal above a half, and 0 until there are models. */
  scoreRow(row: Float64Array): number {
    const { members } = this.state;
    let sum = 0;
    let totalWeight = 0;
    for (let index = 0; index < members.length; index++) {
      const { model, weight } = members[index]!;
      const score = computePcaScore(model, row);
      this.votes[index] = score > 0.5;
      sum += weight * score;
      totalWeight += weight;
    }
    if (this.votes.length > members.length) this.votes.length = members.length;
    return totalWeight > 0 ? sum / totalWeight : 0;
  }

  learnSample(sample: Sample): EnsembleUpdate | undefined {
    const { state } = this;
    if (state.members.length === 0) return this.learnInitialSample(sample);
    const admittedSamples = this.gate.offerSample(sample, state.members);
    if (admittedSamples.length === 0) return undefined;
    for (const { row, votes } of admittedSamples) {
      const wasAbnormal = 2 * votes.filter(Boolean).length > votes.length;
      state.fresh.push(...Array<Float64Array>(wasAbnormal ? PROMOTED_COPIES : 1).fill(row));
      this.promotedCount += Number(wasAbnormal);
    }
    // Without a promotion, retraining waits until the new rows number half of the reservoir.
    return this.promotedCount > 0 || 2 * state.fresh.length >= state.memory.length ? this.updateModels(1) : undefined;
  }

  /** Samples wait until there are enough, since one may yet turn out to be part of an incident. */
  private learnInitialSample(sample: Sample): EnsembleUpdate | undefined {
    const { state, settings } = this;
    if (state.gate.block.push(sample) < settings.initialRowCount) return undefined;
    state.gate.block = state.gate.block.filter((pendingSample) => this.getLabel(pendingSample) !== 'incident');
    if (state.gate.block.length < settings.initialRowCount) return undefined;
    state.fresh = state.gate.block.splice(0).map(({ row }) => row);
    return this.updateModels(settings.modelCount);
  }

  private updateModels(addedCount: number): EnsembleUpdate {
    const { state, settings, promotedCount } = this;
    const random = createSeededRandom(state.updates++);
    const newRows = sampleItems(state.fresh.splice(0), settings.reservoirSize / 2, random);
    const reservoir = (state.memory = [
      ...sampleItems(state.memory, settings.reservoirSize - newRows.length, random),
      ...newRows,
    ]);
    const models = Array.from({ length: addedCount }, () =>
      fitPca(sampleItems(reservoir, Math.ceil(SUBSAMPLE_RATIO * reservoir.length), random), settings, random),
    );
    const previousCount = state.members.length;
    state.members = updateMembers(state.members, models, settings.modelCount);
    this.promotedCount = 0;
    const weights = state.members.map(({ weight }) => weight);
    return {
      learned: newRows.length,
      promoted: promotedCount,
      added: addedCount,
      dropped: previousCount + addedCount - weights.length,
      weights,
    };
  }
}
