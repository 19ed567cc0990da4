import { expect, test } from 'vitest';
import { computeMean } from '../../electron/ml/statistics.ts';
import { hasData } from '../../lab/data.ts';
import { computeReferenceDistances, evaluateOutliers } from '../../lab/outliers.ts';

test.runIf(hasData)('the three outlier detectors agree with scikit-learn', () => {
  const results = evaluateOutliers();
  expect(computeMean(computeReferenceDistances(results, 'Isolation Forest'))).toBeLessThan(0.02);
  // On this integer grid ties decide LOF, and scikit-learn's own result varies by 0.06 with the row order.
  const stableResults = results.filter(({ dataset, algorithm }) => !(dataset === 'breastw' && algorithm === 'LOF'));
  const distances = ['LOF', 'SVM, nu 0.5', 'SVM, nu 0.1'].flatMap((algorithm) =>
    computeReferenceDistances(stableResults, algorithm),
  );
  expect(Math.max(...distances)).toBeLessThan(0.002);
});
