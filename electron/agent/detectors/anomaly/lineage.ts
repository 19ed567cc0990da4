// Ancestry and recent activity of each process, so that related events can be scored together.
import { SEQUENCE_ORDER, type Fact } from '../../../ml/frequencies.ts';
import { BoundedMap } from '../../../common/bounded-map.ts';
import type { ProcessFields } from '../../../protocol/events/record.ts';
import { MINUTE_MS } from '../../../common/time.ts';
import { getFactKey, scaleToUnitRange, type Observation } from './observation.ts';

const MAX_PROCESSES = 8192;
const MAX_STEPS = 8;
const DECAY_PER_STEP = 0.85;
const BURST_HALF_LIFE_MS = 10 * MINUTE_MS;

/** One process start in the ancestry. */
export interface LineageStep {
  pattern: Fact;
  /** Multiplier of the pattern's novelty. */
  weight: number;
  /** Whether an application with no interactive shell ancestor started an interpreter. */
  isBreakout: boolean;
  /** Number of anomalies attributed to this step. */
  anomalyCount: number;
}

class RecentActivity {
  /** Name hashes of the most recent child processes. */
  childHashes: number[] = [];
  /** Moving average of the surprise of the child sequence, in bits. */
  sequenceSurprise = 0;
  private burstScore = 0;
  private burstTime = 0;

  /** `steps` begins with the process's own start, followed by its ancestors. */
  constructor(
    readonly steps: LineageStep[],
    readonly hasShellAncestor: boolean,
  ) {}

  /** Recomputed on each call, so that an ancestor stops contributing once it has been learned. */
  scoreAncestry(observation: Observation): number {
    const sum = this.steps.reduceRight(
      (ancestorSum, { pattern, weight }) => weight * observation.getNovelty(pattern) + DECAY_PER_STEP * ancestorSum,
      0,
    );
    return scaleToUnitRange(sum, 1);
  }

  /** Returns the earliest step whose pattern has never been learned. */
  findFirstNovelStep(observation: Observation): LineageStep | undefined {
    return this.steps.findLast(({ pattern }) => observation.getNovelty(pattern) === 1);
  }

  /** Adds `novelty` to the decaying burst score. Returns the previous score, saturated to between 0 and 1. */
  addToBurst(novelty: number, time: number): number {
    const decayedScore = this.burstScore * 0.5 ** (Math.abs(time - this.burstTime) / BURST_HALF_LIFE_MS);
    this.burstScore = decayedScore + novelty;
    this.burstTime = time;
    return scaleToUnitRange(decayedScore, 2);
  }

  addChild(nameHash: number, surprise: number): void {
    this.childHashes = [...this.childHashes, nameHash].slice(-SEQUENCE_ORDER);
    this.sequenceSurprise += (surprise - this.sequenceSurprise) / SEQUENCE_ORDER;
  }
}

export class Lineage {
  private readonly activityByProcess = new BoundedMap<string, RecentActivity>(MAX_PROCESSES);

  /** A forked process shares the activity of the process that it was forked from. */
  getRecentActivity(process: Pick<ProcessFields, 'entity_id' | 'forked_from'> | undefined): RecentActivity {
    const id = process?.forked_from ?? process?.entity_id;
    const recentActivity = this.activityByProcess.get(id ?? '') ?? new RecentActivity([], false);
    if (id) this.activityByProcess.set(id, recentActivity);
    return recentActivity;
  }

  /** A pattern that is already in the ancestry adds no step, so recursion counts once. */
  addProcess(id: string, step: LineageStep, parent: RecentActivity, isParentShell: boolean): void {
    const isRepeated = parent.steps.some(({ pattern }) => getFactKey(pattern) === getFactKey(step.pattern));
    this.activityByProcess.set(
      id,
      new RecentActivity(
        isRepeated ? parent.steps : [step, ...parent.steps].slice(0, MAX_STEPS),
        parent.hasShellAncestor || isParentShell,
      ),
    );
  }
}
