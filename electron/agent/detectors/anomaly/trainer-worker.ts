import { fitOutlierEnsemble } from '../../../ml/outlier-ensemble.ts';
import { serveJobs } from '../../core/on-demand-worker.ts';

export interface TrainingJob {
  rows: number[][];
  seed: number;
}

serveJobs(({ rows, seed }: TrainingJob) => fitOutlierEnsemble(rows, seed));
