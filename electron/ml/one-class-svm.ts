// Schölkopf, Platt, Shawe-Taylor, Smola and Williamson 2001: a boundary that leaves a share nu of the rows outside.
import type { OutlierDetector } from './outlier-detector.ts';
import { solveSvm, computeSvmDecision, type SvmModel } from './smo.ts';

/** `gamma` is the RBF kernel's, and one over the number of columns unless given. Scores above 0 are outside. */
export function createOneClassSvm({ nu, gamma }: { nu: number; gamma?: number }): OutlierDetector<SvmModel> {
  return {
    fit(data) {
      const zeros = new Float64Array(data.rows);
      const { model, decisions } = solveSvm({
        data,
        gamma: gamma ?? 1 / data.columns,
        labels: zeros.map(() => 1),
        linear: zeros,
        upperBound: 1,
        initialAlphas: zeros.map((_, row) => Math.max(0, Math.min(1, nu * data.rows - row))),
      });
      return { model, scores: decisions.map((decision) => -decision) };
    },
    score: (model, row) => -computeSvmDecision(model, row),
  };
}
