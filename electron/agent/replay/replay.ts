import { isAlert, type Alert, type PicketRecord } from '../../protocol/events/record.ts';
import { createModelState } from '../detectors/anomaly/model-state.ts';
import { Learner, type LearningSettings } from '../detectors/anomaly/learner.ts';
import { Pipeline, type DetectionSettings } from '../pipeline/pipeline.ts';

export interface ReplayResult {
  /** As it would be stored. Undefined for an event of an `on-alert` type that raised no alert. */
  event: PicketRecord | undefined;
  alerts: Alert[];
  score: number;
}

/** The agent's detectors with no sensors and no store, learning from scratch. */
export class Replay {
  readonly pipeline = new Pipeline('recording');
  private readonly learner: Learner | undefined;

  /** Without `learningSettings`, every score is 0. */
  constructor(
    detectionSettings: DetectionSettings,
    learningSettings: LearningSettings | undefined,
    isGateEnabled = true,
  ) {
    this.pipeline.applySettings(detectionSettings);
    this.learner =
      learningSettings &&
      new Learner(createModelState(), learningSettings, this.pipeline.services.incidents, isGateEnabled);
  }

  run(recordedEvent: PicketRecord): ReplayResult {
    const records = this.pipeline.run([recordedEvent]);
    const event = records[0];
    const { score = 0, alert } = (event && this.learner?.observeEvent(event)) ?? {};
    this.learner?.trainSynchronously();
    if (alert) records.push(...this.pipeline.run([alert]));
    return { event, alerts: records.filter(isAlert), score };
  }
}
