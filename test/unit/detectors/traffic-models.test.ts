import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { ENSEMBLE_SETTINGS, FrameScorer } from '../../../electron/agent/detectors/traffic/frame-scorer.ts';
import { recordFrameScore, createTrafficModelState } from '../../../electron/agent/detectors/traffic/model-state.ts';
import { SlotTable } from '../../../electron/agent/detectors/traffic/slot-table.ts';
import { createEnsembleState } from '../../../electron/ml/pca-ensemble.ts';
import { fitPca, computeReconstructionError } from '../../../electron/ml/pca.ts';
import { createSeededRandom } from '../../../electron/ml/random.ts';
import type { SampleLabel } from '../../../electron/ml/reliability-gate.ts';
import { Spectrum } from '../../../electron/ml/spectrum.ts';
import { MINUTE_MS, SECOND_MS } from '../../../electron/common/time.ts';

test('scores recorded while the clock was years ahead are dropped when it is corrected', () => {
  const modelState = createTrafficModelState();
  for (const minute of [10, 5_000_000, 11, 12, 11.99]) recordFrameScore(modelState, minute * MINUTE_MS, 0.5);
  expect(modelState.scores.map(({ time, frames }) => [time / MINUTE_MS, frames])).toEqual([
    [10, 1],
    [11, 1],
    [12, 2],
  ]);
});

test('the spectrum is that of the plain DFT', async () => {
  await fc.assert(
    fc.property(fc.array(fc.integer({ min: -50, max: 50 }), { minLength: 16, maxLength: 16 }), (signal) => {
      const magnitudes = new Float64Array(9);
      new Spectrum(16, 2).write(Float64Array.from(signal), magnitudes, 0);
      magnitudes.forEach((value, bin) => {
        const computeComponent = (basisFunction: typeof Math.sin) =>
          signal.reduce((sum, x, n) => sum + x * basisFunction((2 * Math.PI * bin * n) / 16), 0);
        expect(value).toBeCloseTo(
          Math.log1p(Math.hypot(computeComponent(Math.cos), computeComponent(Math.sin))) / 2,
          9,
        );
      });
    }),
  );
});

test("PCA's error is the squared distance from the line segment that the training rows span", () => {
  const rows = Array.from({ length: 21 }, (_, index) => Float64Array.of(3 * (index - 10), 4 * (index - 10), 7));
  const model = fitPca(rows, { ...ENSEMBLE_SETTINGS, componentCount: 2 }, createSeededRandom(1));
  expect(computeReconstructionError(model, Float64Array.of(6, 8, 7))).toBeCloseTo(0);
  expect(computeReconstructionError(model, Float64Array.of(4, -3, 9))).toBeCloseTo(25 + 4);
  expect(computeReconstructionError(model, Float64Array.of(36, 48, 7))).toBeCloseTo(100);
});

/** After 300 normal frames, offsets every fifth by `shift`. Returns whether the first and last of those score above 0.5. */
function detectShift(shift: number, durationMs: number, label?: SampleLabel) {
  const random = createSeededRandom(3);
  const scorer = new FrameScorer(createEnsembleState(), ({ client }) => (client === 9 ? label : undefined));
  const scores: number[] = [];
  for (let second = 0; second < 300 + durationMs / SECOND_MS; second++) {
    const isShifted = second >= 300 && second % 5 === 0;
    const row = Float64Array.from({ length: 8 }, (_, column) => random() + (isShifted && column === 7 ? shift : 0));
    const score = scorer.scoreRow(row);
    if (isShifted) scores.push(score);
    scorer.offerFrame(
      { client: isShifted ? 9 : 1, server: 2, port: 443, protocol: 6, churn: 0 },
      row,
      score,
      second * SECOND_MS,
    );
  }
  expect(scorer.state.members.length).toBeLessThanOrEqual(ENSEMBLE_SETTINGS.modelCount);
  return [scores[0] > 0.5, scores.at(-1)! > 0.5];
}

test('a small shift is learned, a large one is not, and labels override both', () => {
  expect(detectShift(3, 60 * MINUTE_MS)).toEqual([true, false]);
  expect(detectShift(3, 60 * MINUTE_MS, 'incident')).toEqual([true, true]);
  expect(detectShift(30, 60 * MINUTE_MS)).toEqual([true, true]);
  expect(detectShift(30, 60 * MINUTE_MS, 'expected')).toEqual([true, false]);
});

test('a table stays within its size, counts what it drops, and keeps an entry in use through a flood', () => {
  const table = new SlotTable(64, MINUTE_MS, 5, () => ({}));
  table.acquireEntry(-1, 0, 0, 0, 0);
  table.acquireEntry(-1, 0, 0, 0, 0);
  for (let key = 0; key < 10_000; key++) table.acquireEntry(key, 1, 2, 3, key / 10);
  expect(table.getLiveEntries(1000)).toHaveLength(64);
  expect(table.evictionCount).toBe(10_001 - 64);
  expect([1000, 2 * MINUTE_MS].map((now) => table.acquireEntry(-1, 0, 0, 0, now) && table.accessCount)).toEqual([3, 1]);
});
