import * as fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import { measureRobustness, type AttackTarget } from '../../../electron/agent/robustness/measure.ts';
import { HEADER_VALUES, readProfiles } from '../../../electron/agent/robustness/pe-target.ts';
import { extractPeFeatures } from '../../../electron/agent/scanner/pe/features.ts';
import { decodeModel, encodeModel } from '../../../electron/agent/scanner/pe/model-file.ts';
import { classifyHeaders, isValidModel } from '../../../electron/agent/scanner/pe/model.ts';
import { runCarliniWagner, subtractRows, computeNorm, NORMS, runPgd } from '../../../electron/ml/gradient-attacks.ts';
import type { Row } from '../../../electron/ml/matrix.ts';
import { Perceptron } from '../../../electron/ml/perceptron.ts';
import { createSeededRandom } from '../../../electron/ml/random.ts';
import { computeShapValues } from '../../../electron/ml/shap.ts';
import { predictEnsemble } from '../../../electron/ml/tree-learners.ts';
import { Vaasi } from '../../../electron/ml/vaasi.ts';
import { startWasmBackend } from '../../../electron/ml/wasm-backend.ts';
import { shippedResources } from '../../support/scanning.ts';

beforeAll(startWasmBackend);

const WEIGHTS = [3, -4, 0];
const computeLogOdds = (row: Row) => WEIGHTS.reduce((sum, weight, column) => sum + weight * row[column], 0);
const linearDetector = {
  computeGradients: (rows: Row[]) => rows.map((row) => ({ logOdds: computeLogOdds(row), gradient: WEIGHTS })),
};
const createAttackSample = (
  row: number[],
  evadesDetector = (perturbedRow: number[]) => computeLogOdds(perturbedRow) <= 0,
) => ({
  row,
  evadesDetector,
  low: row.map(() => 0),
  high: row.map(() => 1),
});
// This sample is at L2 distance 0.2 from the decision boundary.
const sample = createAttackSample([0.6, 0.2, 0.5]);
const computeDistance = (row: number[], norm: (typeof NORMS)[number] = 'L2') =>
  computeNorm(subtractRows(row, sample.row), norm);

describe('against a linear detector', () => {
  test("SHAP values are each weight times the feature's distance from the background", () => {
    const values = computeShapValues(
      linearDetector,
      [1, 1, 1],
      [
        [0, 0.5, 0],
        [0.5, 1, 0],
      ],
    );
    expect([...values]).toEqual([2.25, -1, 0]);
  });

  test.each(NORMS)('PGD under %s goes as far as its radius, and no further', (norm) => {
    const [row] = runPgd(linearDetector, [sample], { norm, radius: 0.1 });
    expect(computeDistance(row, norm)).toBeCloseTo(0.1, 6);
    expect(computeLogOdds(row)).toBeLessThan(computeLogOdds(sample.row));
  });

  test('PGD that stops early, and Carlini-Wagner, find a nearly minimal perturbation', () => {
    const rows = [
      ...runPgd(linearDetector, [sample], { norm: 'L2', stopsEarly: true }),
      ...runCarliniWagner(linearDetector, [sample], 'L2'),
    ];
    expect(rows.map(sample.evadesDetector)).toEqual([true, true]);
    for (const row of rows) expect(computeDistance(row)).toBeCloseTo(0.2, 1);
  });
});

describe('against a trained detector', () => {
  const random = createSeededRandom(1);
  const categorical = Array.from({ length: 20 }, (_, column) => column % 5 === 4);
  const rows = Array.from({ length: 1500 }, () =>
    categorical.map((isCategorical) => (isCategorical ? Math.round(random()) : random())),
  );
  const computeMargin = (row: number[]) => 10 * (row[0] + row[1] + 0.3 * row[4] - 1.4);
  const [normalRows, abnormalRows] = [
    rows.filter((row) => computeMargin(row) <= 0),
    rows.filter((row) => computeMargin(row) > 0),
  ];
  let detector: Perceptron;
  beforeAll(() => {
    const groups = [normalRows, abnormalRows].map((group, target) => group.map((row) => ({ row, target })));
    detector = new Perceptron(20, random).fit(groups, 300);
  });

  test('its gradients are the slopes of its output', () => {
    const [{ logOdds, gradient }] = detector.computeGradients([rows[0]]);
    const slope = (detector.predictLogOdds(rows[0].with(0, rows[0][0] + 0.001)) - logOdds) / 0.001;
    expect(gradient[0] / slope).toBeCloseTo(1, 1);
  });

  test.each(NORMS)('VAASI under %s gives rows with legal categories that are still abnormal', (norm) => {
    const vaasi = new Vaasi(detector, { normal: normalRows, abnormal: abnormalRows, categorical }, random);
    const evadesDetector = (row: number[]) => detector.predictLogOdds(row) <= 0;
    const samples = abnormalRows
      .filter((row) => vaasi.check.isAbnormal(row) && !evadesDetector(row))
      .slice(0, 15)
      .map((row) => createAttackSample(row, evadesDetector));
    const [minimalRows, publishedRows] = [
      vaasi.runMinimalAttack(samples, norm),
      vaasi.runPublishedAttack(samples, norm),
    ];
    const isLegal = (row: number[]) =>
      row.every((value, column) => (categorical[column] ? value % 1 === 0 : value >= 0 && value <= 1));
    expect([...minimalRows, ...publishedRows].filter((row) => !isLegal(row) || !vaasi.check.isAbnormal(row))).toEqual(
      [],
    );
    expect(minimalRows.filter(evadesDetector).length).toBeGreaterThan(0);
  });

  test('a measurement changes only what an intruder can, and names it', { timeout: 60_000 }, () => {
    const createTarget = (mutableColumns: number[]): AttackTarget => ({
      features: categorical.map((isCategorical, column) => ({
        name: `f${column}`,
        categorical: isCategorical,
        freedom: mutableColumns.includes(column) ? 'any' : 'none',
      })),
      normal: normalRows.map((row) => ({ row, computeMargin })),
      abnormal: abnormalRows.map((row) => ({ row, computeMargin })),
    });
    expect(measureRobustness(createTarget([1, 2]), 10)).toMatchObject({
      rows: 10,
      evaded: 1,
      features: [{ name: 'f1', share: 1 }],
    });
    expect(measureRobustness(createTarget([2, 3]), 10)).toMatchObject({ evaded: 0, features: [] });
  });
});

describe("the header model's guard", () => {
  const model = shippedResources.getStackModel();

  test('cannot be lowered by anything that an intruder may change', async () => {
    const { malware, harmless } = readProfiles();
    const predictFolds = (headers: (typeof malware)[0]) =>
      model.guard!.models.map((foldModel) => predictEnsemble(foldModel, extractPeFeatures(headers)));
    const edits = fc.subarray(HEADER_VALUES.filter(({ freedom }) => freedom !== 'none'));
    await fc.assert(
      fc.property(fc.nat(511), fc.nat(511), edits, (malwareIndex, benignIndex, values) => {
        const editedHeaders = { ...malware[malwareIndex] };
        for (const value of values)
          value.write(
            editedHeaders,
            Math.max(value.read(harmless[benignIndex]), value.freedom === 'up' ? value.read(editedHeaders) : 0),
          );
        const originalPredictions = predictFolds(malware[malwareIndex]);
        expect(
          predictFolds(editedHeaders).filter((prediction, fold) => prediction < originalPredictions[fold]),
        ).toEqual([]);
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  test('is absent from a model that was trained before it, which still works', () => {
    const unguardedModel = decodeModel(encodeModel({ ...model, guard: undefined }));
    expect(isValidModel(unguardedModel)).toBe(true);
    expect(
      readProfiles().malware.filter((headers) => classifyHeaders(unguardedModel, headers).verdict !== 'clean').length,
    ).toBeGreaterThan(400);
  });
});
