import type { Matrix, Row } from './matrix.ts';

/** Models are plain data, so that they can be posted from a worker and stored. Their property names are a stored format. */
export interface OutlierDetector<Model> {
  /** `scores` has one entry for each row of `data`. Higher is more unusual. */
  fit(data: Matrix, seed: number): { model: Model; scores: Float64Array };
  /** Scores a row that was not in the training data. */
  score(model: Model, row: Row): number;
}
