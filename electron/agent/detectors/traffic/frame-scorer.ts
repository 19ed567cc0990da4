// Scores frames with the ensemble, and chooses which of them it is offered to learn from.
import {
  PcaEnsemble,
  type EnsembleSettings,
  type EnsembleState,
  type EnsembleUpdate,
  type TrainingSample,
} from '../../../ml/pca-ensemble.ts';
import type { SampleLabel } from '../../../ml/reliability-gate.ts';
import { DAY_MS, HOUR_MS, SECOND_MS } from '../../../common/time.ts';
import { getHostPairKey, type Conversation } from './conversations.ts';
import type { FeatureWeights } from './encoding.ts';
import type { Endpoints } from './finding.ts';

/** One vector for packet features and one for connection features. In one signal, each would mask the other. */
export const WEIGHT_VECTORS: FeatureWeights[] = [
  { length: 0.03, protocol: 0.03, gap: 0.03, opens: 0, closes: 0, churn: 0 },
  { length: 0, protocol: 0, gap: 0, opens: 0.02, closes: 0.02, churn: 0.2 },
];

export const ENSEMBLE_SETTINGS: EnsembleSettings = {
  componentCount: 1,
  normalQuantile: 0.99,
  margin: 3,
  minLimit: 1e-4,
  modelCount: 5,
  initialRowCount: 64,
  reservoirSize: 512,
  minBlockSize: 32,
  maxBlockSize: 128,
  maxFluctuation: 0.1,
  maxHoldingPeriod: 7 * DAY_MS,
};

/** Per conversation: `burst` training frames at once, then one per `intervalMs`, so a download cannot dominate. */
const TRAINING_RATE_LIMIT = { burst: 32, intervalMs: SECOND_MS };
/** The holding period is `minMs` at the error limit, and grows with the error ratio to `exponent`, up to `maxMs`. */
const HOLDING_PERIOD = { minMs: SECOND_MS / 2, exponent: 3, maxMs: DAY_MS };
/** Slow poisoning keeps the error low, so a conversation with this much churn always gets a long holding period. */
const HIGH_CHURN = { threshold: 2, holdingPeriodMs: HOUR_MS };

export interface FrameSample extends TrainingSample, Endpoints {}

/** Consumes one frame of the conversation's training quota. Returns false if the quota is exhausted. */
export function tryAcquireTrainingQuota(conversation: Conversation, now: number): boolean {
  if (conversation.nextTrainingTime > now) return false;
  conversation.nextTrainingTime =
    Math.max(conversation.nextTrainingTime, now - TRAINING_RATE_LIMIT.burst * TRAINING_RATE_LIMIT.intervalMs) +
    TRAINING_RATE_LIMIT.intervalMs;
  return true;
}

export class FrameScorer extends PcaEnsemble<FrameSample> {
  constructor(state: EnsembleState<FrameSample>, getLabel: (endpoints: Endpoints) => SampleLabel) {
    super(state, ENSEMBLE_SETTINGS, getLabel);
  }

  /** Offers the row that was scored last. */
  offerFrame(
    endpoints: Endpoints & Pick<Conversation, 'churn'>,
    row: Float64Array,
    score: number,
    now: number,
  ): EnsembleUpdate | undefined {
    const { client, server, port, protocol, churn } = endpoints;
    const errorRatio = Math.max(1, score / (1 - score));
    return this.learnSample({
      client,
      server,
      port,
      protocol,
      row: row.slice(),
      time: now,
      votes: [...this.votes],
      subject: getHostPairKey(endpoints),
      variant: Math.round(4 * Math.log2(errorRatio)),
      spell: Math.min(
        HOLDING_PERIOD.maxMs,
        Math.max(
          HOLDING_PERIOD.minMs * errorRatio ** HOLDING_PERIOD.exponent,
          churn >= HIGH_CHURN.threshold ? HIGH_CHURN.holdingPeriodMs : 0,
        ),
      ),
    });
  }
}
