import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { computeExpectedDepth, isolationForest } from '../../../electron/ml/isolation-forest.ts';
import { buildKdTree, NeighborSearch } from '../../../electron/ml/kd-tree.ts';
import { createLofDetector } from '../../../electron/ml/local-outlier-factor.ts';
import { createMatrix } from '../../../electron/ml/matrix.ts';
import { createOneClassSvm } from '../../../electron/ml/one-class-svm.ts';
import { createSeededRandom } from '../../../electron/ml/random.ts';
import { solveSvm, computeSvmDecision } from '../../../electron/ml/smo.ts';
import { computeRocAuc } from '../../../electron/ml/statistics.ts';

function generateRandomRows(rowCount: number, seed = 1) {
  const random = createSeededRandom(seed);
  return Array.from({ length: rowCount }, () => [random(), random(), random()]);
}

const computeDistance = (a: number[], b: number[]) => Math.hypot(...a.map((value, column) => value - b[column]));
const point = fc.array(fc.integer({ min: -5, max: 5 }), { minLength: 3, maxLength: 3 });

test('ROC-AUC counts ties as half', () => {
  expect(computeRocAuc([0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1])).toBe(0.75);
  expect(computeRocAuc([1, 1, 1, 2], [0, 0, 1, 1])).toBe(0.75);
});

test('c(m) has its published values', () => {
  expect([0, 1, 2].map(computeExpectedDepth)).toEqual([0, 0, 1]);
  expect(computeExpectedDepth(256)).toBeCloseTo(10.2448, 4);
});

test('the k-d tree finds the same distances as a full search', async () => {
  await fc.assert(
    fc.property(fc.array(point, { minLength: 5, maxLength: 200, size: 'max' }), point, (rows, query) => {
      const search = new NeighborSearch(buildKdTree(createMatrix(rows)).tree, 5);
      search.findNearest(query);
      const sortedDistances = rows.map((row) => Math.round(computeDistance(row, query) ** 2)).sort((a, b) => a - b);
      expect([...search.squaredDistances]).toEqual(sortedDistances.slice(0, 5));
    }),
  );
});

test('LOF equals its definition', () => {
  const rows = generateRandomRows(120);
  const neighbours = rows.map((row) =>
    [...rows.keys()].sort((a, b) => computeDistance(row, rows[a]) - computeDistance(row, rows[b])).slice(1, 21),
  );
  const kDistance = neighbours.map((neighbourIndices, index) =>
    computeDistance(rows[index], rows[neighbourIndices[19]]),
  );
  const density = neighbours.map(
    (neighbourIndices, index) =>
      20 /
      neighbourIndices.reduce(
        (sum, neighbourIndex) =>
          sum + Math.max(kDistance[neighbourIndex], computeDistance(rows[index], rows[neighbourIndex])),
        0,
      ),
  );
  const { scores } = createLofDetector().fit(createMatrix(rows), 0);
  neighbours.forEach((neighbourIndices, index) => {
    expect(scores[index]).toBeCloseTo(
      neighbourIndices.reduce((sum, neighbourIndex) => sum + density[neighbourIndex], 0) / 20 / density[index],
      6,
    );
  });
});

test('LOF takes a much repeated row as normal, however far it is from the rest', () => {
  const { model } = createLofDetector().fit(
    createMatrix([...generateRandomRows(100), ...Array.from({ length: 1000 }, () => [5, 5, 5])]),
    0,
  );
  expect(createLofDetector().score(model, [5, 5, 5])).toBeLessThan(1.1);
  expect(createLofDetector().score(model, [-5, -5, -5])).toBeGreaterThan(5);
});

test('with a resolution, LOF takes a row just beside many copies as normal', () => {
  const data = createMatrix([...generateRandomRows(100), ...Array.from({ length: 100 }, () => [5, 5, 5])]);
  const scoreNearbyRow = (resolution?: number) => {
    const detector = createLofDetector({ resolution });
    return detector.score(detector.fit(data, 0).model, [5, 5, 5.01]);
  };
  expect(scoreNearbyRow()).toBeGreaterThan(1e6);
  expect(scoreNearbyRow(0.1)).toBeCloseTo(1.1);
});

test('a One-Class SVM leaves the share nu outside, and scores a training row as it did while fitting', () => {
  const rows = generateRandomRows(400);
  const detector = createOneClassSvm({ nu: 0.2, gamma: 2 });
  const { model, scores } = detector.fit(createMatrix(rows), 0);
  expect(scores.filter((score) => score > 0).length / 400).toBeCloseTo(0.2, 1);
  rows.forEach((row, index) => expect(detector.score(model, row)).toBeCloseTo(scores[index], 6));
});

test('the solver separates two classes that no plane does', () => {
  const computeLabel = (row: number[]) => (computeDistance(row, [0.5, 0.5, 0.5]) < 0.45 ? 1 : -1);
  const rows = generateRandomRows(600);
  const { model } = solveSvm({
    data: createMatrix(rows),
    gamma: 2,
    labels: rows.map(computeLabel),
    linear: rows.map(() => -1),
    upperBound: 100,
    initialAlphas: rows.map(() => 0),
  });
  expect(
    generateRandomRows(500, 2).filter((row) => computeSvmDecision(model, row) * computeLabel(row) < 0).length,
  ).toBeLessThan(15);
});

describe.each([
  ['Isolation Forest', isolationForest],
  ['LOF', createLofDetector()],
  ['One-Class SVM', createOneClassSvm({ nu: 0.5 })],
] as const)('%s', (_name, detector) => {
  test('ranks a distant row above all others, and repeats with its seed', () => {
    const data = createMatrix([[4, 4, 4], ...generateRandomRows(250)]);
    const { scores } = detector.fit(data, 7);
    expect(scores[0]).toBe(Math.max(...scores));
    expect(detector.fit(data, 7).scores).toEqual(scores);
  });

  test('gives finite scores for any rows, few or all the same', async () => {
    await fc.assert(
      fc.property(fc.array(point, { minLength: 1, maxLength: 40 }), point, (rows, query) => {
        const { model, scores } = detector.fit(createMatrix(rows), 0);
        expect([...scores, detector.score(structuredClone(model) as never, query)].every(Number.isFinite)).toBe(true);
      }),
    );
  });
});
