import type { Frequencies } from '../../../ml/frequencies.ts';
import { predictOutlierEnsemble, ALGORITHM_COUNT, type OutlierModel } from '../../../ml/outlier-ensemble.ts';
import { ReliabilityGate, updateMembers, type GateSettings, type SampleLabel } from '../../../ml/reliability-gate.ts';
import { BoundedMap } from '../../../common/bounded-map.ts';
import { DAY_MS, MINUTE_MS } from '../../../common/time.ts';
import type { ActivityModelState, Sample } from './model-state.ts';

const GATE_SETTINGS: GateSettings = {
  minBlockSize: 32,
  maxBlockSize: 256,
  maxFluctuation: 0.08,
  maxHoldingPeriod: 60 * DAY_MS,
};
const GENERATION_COUNT = 2;
const MAX_ROWS = 1024;
/** The first events are all novel, so they are not used as training rows. */
const WARM_UP_EVENT_COUNT = 16;
const MIN_TRAINING_ROWS = 32;
const MIN_TRAINING_INTERVAL_MS = 10 * MINUTE_MS;
/** A build starts one compiler thousands of times. Above this count, one in SUBSAMPLING_STRIDE is a training row. */
const SUBSAMPLING_THRESHOLD = 256;
const SUBSAMPLING_STRIDE = 32;
/** Rows are quantized to this many steps per unit, so that most predictions are cache hits. */
const QUANTIZATION_STEPS = 64;
const MAX_CACHED_PREDICTIONS = 2048;

type Prediction = ReturnType<typeof predictOutlierEnsemble>;

/** The outlier ensemble of one activity type, with its training rows and reliability gate. */
export class ActivityModels {
  private readonly gate: ReliabilityGate<Sample>;
  private readonly predictionCache = new BoundedMap<string, Prediction>(MAX_CACHED_PREDICTIONS);
  private lastTrainingTime = -Infinity;

  constructor(
    readonly state: ActivityModelState,
    private readonly frequencies: Frequencies,
    getLabel: (sample: Sample) => SampleLabel,
  ) {
    this.gate = new ReliabilityGate(state.gate, GATE_SETTINGS, getLabel);
  }

  /** True when half of the rows are new. At MAX_ROWS, trainings are at least MIN_TRAINING_INTERVAL_MS apart. */
  tryStartTraining(now: number): boolean {
    const { rows, rowsSinceTraining } = this.state;
    if (rows.length < MIN_TRAINING_ROWS || rowsSinceTraining < rows.length / 2) return false;
    if (rows.length >= MAX_ROWS && now - this.lastTrainingTime < MIN_TRAINING_INTERVAL_MS) return false;
    this.lastTrainingTime = now;
    this.state.rowsSinceTraining = 0;
    return true;
  }

  addModels(models: OutlierModel[]): void {
    const { state } = this;
    state.members = updateMembers(state.members, models, GENERATION_COUNT * ALGORITHM_COUNT);
    this.predictionCache.clear();
    for (const sample of state.gate.block) sample.votes = this.predictRow(sample.row)!.votes;
  }

  /** Returns undefined before the first training. */
  predictRow(row: number[]): Prediction | undefined {
    const { members } = this.state;
    if (members.length === 0) return undefined;
    const quantizedRow = row.map((value) => Math.round(value * QUANTIZATION_STEPS));
    const key = String.fromCharCode(...quantizedRow);
    const cachedPrediction = this.predictionCache.get(key);
    if (cachedPrediction) return cachedPrediction;
    const prediction = predictOutlierEnsemble(
      members,
      quantizedRow.map((step) => step / QUANTIZATION_STEPS),
    );
    this.predictionCache.set(key, prediction);
    return prediction;
  }

  learnThroughGate(sample: Sample): void {
    for (const admittedSample of this.gate.offerSample(sample, this.state.members)) this.learnSample(admittedSample);
  }

  learnSample({ facts, row }: Sample): void {
    const { state } = this;
    const repeatCount = this.frequencies.getCount(facts[0]!);
    for (const fact of facts) this.frequencies.addFact(fact);
    if (
      state.events <= WARM_UP_EVENT_COUNT ||
      (repeatCount > SUBSAMPLING_THRESHOLD && repeatCount % SUBSAMPLING_STRIDE !== 0)
    )
      return;
    if (state.rows.push(row) > MAX_ROWS) state.rows.shift();
    state.rowsSinceTraining++;
  }
}
