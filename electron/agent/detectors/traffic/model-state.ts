// Model state for each network. It is stored with `v8.serialize`, so the property names are a stored format.
import { createEnsembleState, type EnsembleState } from '../../../ml/pca-ensemble.ts';
import { MINUTE_MS } from '../../../common/time.ts';
import type { ModelUpdate, ScoreBucket } from '../../../protocol/traffic.ts';
import type { FrameSample } from './frame-scorer.ts';

const MAX_NETWORKS = 8;
const MAX_MINUTES = 24 * 60;
const MAX_UPDATES = 50;

export interface NetworkModelState {
  ensemble: EnsembleState<FrameSample>;
  updates: ModelUpdate[];
}

export interface TrafficModelState {
  /** Keyed by network name, most recently used last. */
  networks: Map<string, NetworkModelState>;
  scores: ScoreBucket[];
  /** Time of the traffic clock, which measures holding periods. */
  now: number;
}

export function createTrafficModelState(): TrafficModelState {
  return { networks: new Map(), scores: [], now: 0 };
}

/** Returns the state of the network `name`. A new network starts untrained, and may evict the least recently used. */
export function selectNetworkState({ networks }: TrafficModelState, name: string): NetworkModelState {
  const network = networks.get(name) ?? { ensemble: createEnsembleState(), updates: [] };
  networks.delete(name);
  networks.set(name, network);
  if (networks.size > MAX_NETWORKS) networks.delete(networks.keys().next().value!);
  return network;
}

export function recordModelUpdate({ updates }: NetworkModelState, update: ModelUpdate): void {
  if (updates.push(update) > MAX_UPDATES) updates.shift();
}

export function recordFrameScore({ scores }: TrafficModelState, timestamp: number, score: number): void {
  const time = Math.floor(timestamp / MINUTE_MS) * MINUTE_MS;
  // Drops scores recorded while the clock was ahead, which would hide current scores in the chart.
  while ((scores.at(-1)?.time ?? 0) > time + MINUTE_MS) scores.pop();
  if ((scores.at(-1)?.time ?? -Infinity) < time && scores.push({ time, frames: 0, total: 0, peak: 0 }) > MAX_MINUTES)
    scores.shift();
  const minute = scores.at(-1)!;
  minute.frames++;
  minute.total += score;
  minute.peak = Math.max(minute.peak, score);
}
