// The anomaly detector's state. It is stored with `v8.serialize`, so the property names are a stored format.
import type { ScoreHistory } from '../../../ml/alert-budget.ts';
import type { Counts, Fact } from '../../../ml/frequencies.ts';
import type { OutlierModel } from '../../../ml/outlier-ensemble.ts';
import { createGateState, type Candidate, type GateState, type EnsembleMember } from '../../../ml/reliability-gate.ts';
import type { RateProfile } from './rate-profile.ts';

export const ACTIVITY_TYPES = ['process', 'file', 'network'] as const;
export type ActivityType = (typeof ACTIVITY_TYPES)[number];

/** A candidate training sample. */
export interface Sample extends Candidate {
  row: number[];
  facts: Fact[];
  /** Entity id of the process, which may join an incident later. */
  entity?: string;
  inIncident: boolean;
}

export interface ActivityModelState {
  events: number;
  rows: number[][];
  rowsSinceTraining: number;
  members: EnsembleMember<OutlierModel>[];
  gate: GateState<Sample>;
  rhythm: RateProfile;
}

export interface ModelState extends Record<ActivityType, ActivityModelState> {
  counts: Counts;
  scores: ScoreHistory;
  /** For each unlearned pattern, the value of `span` when it was first seen. */
  firstSeen: Map<number, number>;
  /** Observation time in ms. A gap adds at most one day, so a clock jump does not end the learning period. */
  span: number;
  lastEvent?: number;
}

export function createModelState(): ModelState {
  const createActivityState = (): ActivityModelState => ({
    events: 0,
    rows: [],
    rowsSinceTraining: 0,
    members: [],
    gate: createGateState(),
    rhythm: { profile: new Map(), interval: -Infinity, count: 0 },
  });
  return {
    counts: new Map(),
    scores: new Map(),
    firstSeen: new Map(),
    span: 0,
    process: createActivityState(),
    file: createActivityState(),
    network: createActivityState(),
  };
}
