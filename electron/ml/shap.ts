import type { Row } from './matrix.ts';
import type { Differentiable } from './perceptron.ts';

const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/**
 * Each feature's share of how far a row's log-odds lie above those of the background: SHAP values, estimated by expected
 * gradients (Erion et al. 2021). Each background row gives one point on its line to `row`, and the points are spread evenly.
 */
export function computeShapValues(model: Differentiable, row: Row, background: Row[]): Float64Array {
  const points = background.map((backgroundRow, index) => {
    const interpolation = ((index + 0.5) * GOLDEN_RATIO) % 1;
    const point = new Float32Array(row.length);
    for (let column = 0; column < row.length; column++)
      point[column] = backgroundRow[column]! + interpolation * (row[column]! - backgroundRow[column]!);
    return point;
  });
  const values = new Float64Array(row.length);
  model.computeGradients(points).forEach(({ gradient }, index) => {
    for (let column = 0; column < row.length; column++)
      values[column]! += (gradient[column]! * (row[column]! - background[index]![column]!)) / background.length;
  });
  return values;
}
