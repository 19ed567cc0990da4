import { createMatrix, getRow, type Matrix } from './matrix.ts';
import type { Random } from './random.ts';
import { getQuantile } from './statistics.ts';

const ITERATION_COUNT = 12;
/** A direction with less variance than this is rounding error. */
const MIN_NORM = 1e-9;

export interface PcaSettings {
  componentCount: number;
  /** A model's limit is `margin` times the `normalQuantile` quantile of its training errors. */
  normalQuantile: number;
  margin: number;
  /** Lower bound of the limit, so that a model of identical rows does not flag every small difference. */
  minLimit: number;
}

/** Plain data, to be stored. */
export interface PcaModel {
  centre: Float64Array;
  /** One orthonormal component a row. */
  axes: Matrix;
  /** How far along each axis the training rows went. A row beyond that is not reconstructed in full. */
  reach: Float64Array;
  /** The largest reconstruction error that is normal. */
  limit: number;
}

function computeDotProduct(a: Float64Array, b: Float64Array, offset = 0): number {
  let sum = 0;
  for (let index = 0; index < a.length; index++) sum += a[index]! * b[offset + index]!;
  return sum;
}

/** The centred values of each column, one column a row. */
function centerColumns(rows: Float64Array[], center: Float64Array): Matrix {
  const values = new Float64Array(rows.length * center.length);
  rows.forEach((row, index) => {
    for (let column = 0; column < row.length; column++)
      values[column * rows.length + index] = row[column]! - center[column]!;
  });
  return { rows: center.length, columns: rows.length, values };
}

function computeScatterMatrix(rows: Float64Array[], center: Float64Array): Float64Array {
  const size = center.length;
  const columns = centerColumns(rows, center);
  const scatter = new Float64Array(size * size);
  for (let i = 0; i < size; i++) {
    const column = getRow(columns, i);
    for (let j = 0; j <= i; j++)
      scatter[i * size + j] = scatter[j * size + i] = computeDotProduct(column, columns.values, j * rows.length);
  }
  return scatter;
}

/** Orthogonal iteration: only the subspace matters, not the order of its axes. */
function computePrincipalAxes(scatter: Float64Array, size: number, count: number, random: Random): Matrix {
  const axes = createMatrix(Array.from({ length: count }, () => Array.from({ length: size }, () => random() - 0.5)));
  const nextAxis = new Float64Array(size);
  for (let step = 0; step < ITERATION_COUNT * count; step++) {
    const axis = getRow(axes, step % count);
    for (let i = 0; i < size; i++) nextAxis[i] = computeDotProduct(axis, scatter, i * size);
    for (let previousAxis = 0; previousAxis < step % count; previousAxis++) {
      const projection = computeDotProduct(nextAxis, axes.values, previousAxis * size);
      for (let i = 0; i < size; i++) nextAxis[i]! -= projection * axes.values[previousAxis * size + i]!;
    }
    const norm = Math.sqrt(computeDotProduct(nextAxis, nextAxis));
    for (let i = 0; i < size; i++) axis[i] = norm > MIN_NORM ? nextAxis[i]! / norm : 0;
  }
  return axes;
}

let centeredRowBuffer = new Float64Array(0);

/** The squared distance from a row to its projection on the model's axes. */
export function computeReconstructionError(
  { centre: center, axes, reach: axisRanges }: PcaModel,
  row: Float64Array,
): number {
  if (centeredRowBuffer.length !== row.length) centeredRowBuffer = new Float64Array(row.length);
  const centeredRow = centeredRowBuffer;
  for (let index = 0; index < row.length; index++) centeredRow[index] = row[index]! - center[index]!;
  let error = computeDotProduct(centeredRow, centeredRow);
  for (let axis = 0; axis < axes.rows; axis++) {
    const projection = Math.abs(computeDotProduct(centeredRow, axes.values, axis * axes.columns));
    const excess = Math.max(0, projection - axisRanges[axis]!);
    error += excess * excess - projection * projection;
  }
  return Math.max(0, error);
}

export function fitPca(rows: Float64Array[], settings: PcaSettings, random: Random): PcaModel {
  const center = new Float64Array(rows[0]!.length);
  for (const row of rows) for (let index = 0; index < row.length; index++) center[index]! += row[index]! / rows.length;
  const axes = computePrincipalAxes(computeScatterMatrix(rows, center), center.length, settings.componentCount, random);
  const values = new Float64Array(rows.length);
  const computeNormalQuantile = (computeValue: (row: Float64Array) => number): number => {
    rows.forEach((row, index) => (values[index] = computeValue(row)));
    return getQuantile(values.sort(), settings.normalQuantile);
  };
  const axisRanges = new Float64Array(axes.rows).map((_, index) => {
    const axis = getRow(axes, index);
    const centerProjection = computeDotProduct(center, axis);
    return computeNormalQuantile((row) => Math.abs(computeDotProduct(row, axis) - centerProjection));
  });
  const model = { centre: center, axes, reach: axisRanges, limit: 0 };
  model.limit = Math.max(
    settings.minLimit,
    settings.margin * computeNormalQuantile((row) => computeReconstructionError(model, row)),
  );
  return model;
}

/** From 0 to 1, and a half at the model's limit. */
export function computePcaScore(model: PcaModel, row: Float64Array): number {
  const error = computeReconstructionError(model, row);
  return error / (error + model.limit);
}
