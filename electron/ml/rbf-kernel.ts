import type { Matrix, Row } from './matrix.ts';

const STEPS_PER_UNIT = 64;
/** exp(-40) is below the rounding error of the sums that use it. */
const MAX_EXPONENT = 40;
const EXP_TABLE = Float64Array.from({ length: MAX_EXPONENT * STEPS_PER_UNIT + 1 }, (_, step) =>
  Math.exp(-step / STEPS_PER_UNIT),
);

/** exp(-x) to nine digits, from a table and four terms of the series. Math.exp would be most of an SVM's time. */
function computeNegativeExp(x: number): number {
  if (!(x < MAX_EXPONENT)) return 0;
  const step = (x * STEPS_PER_UNIT) | 0;
  const remainder = x - step / STEPS_PER_UNIT;
  return EXP_TABLE[step]! * (1 - remainder * (1 - remainder * (0.5 - remainder * (1 / 6))));
}

/** Fills `output` with exp(-gamma |row - point|²) for each of `points`. */
export function computeKernelRow(points: Matrix, row: Row, gamma: number, output: Float64Array): void {
  const { rows: rowCount, columns: columnCount, values } = points;
  let point = 0;
  // Unrolled four times, for instruction-level parallelism.
  for (; point + 4 <= rowCount; point += 4) {
    let sum0 = 0;
    let sum1 = 0;
    let sum2 = 0;
    let sum3 = 0;
    for (let column = 0, offset = point * columnCount; column < columnCount; column++, offset++) {
      const value = row[column]!;
      sum0 += (values[offset]! - value) ** 2;
      sum1 += (values[offset + columnCount]! - value) ** 2;
      sum2 += (values[offset + 2 * columnCount]! - value) ** 2;
      sum3 += (values[offset + 3 * columnCount]! - value) ** 2;
    }
    output[point] = computeNegativeExp(gamma * sum0);
    output[point + 1] = computeNegativeExp(gamma * sum1);
    output[point + 2] = computeNegativeExp(gamma * sum2);
    output[point + 3] = computeNegativeExp(gamma * sum3);
  }
  for (; point < rowCount; point++) {
    let distance = 0;
    for (let column = 0; column < columnCount; column++)
      distance += (values[point * columnCount + column]! - row[column]!) ** 2;
    output[point] = computeNegativeExp(gamma * distance);
  }
}
