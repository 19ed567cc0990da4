// Results of `picket robustness`. Fractions range from 0 to 1.

export interface AttackOutcome {
  attack: 'VAASI' | 'PGD' | 'Carlini-Wagner';
  norm: 'L1' | 'L2' | 'L∞';
  /** The fraction of perturbed rows that the target model misses. */
  evaded: number;
  /** The mean Euclidean norm of the perturbations, with each feature scaled to [0, 1]. */
  error: number;
}

export interface ModelRobustness {
  model: 'pe' | 'process' | 'file' | 'network';
  title: string;
  /** Why the model could not be measured. If set, no rows were attacked. */
  skipped?: string;
  /** How many rows were attacked. The model flags them all. */
  rows: number;
  /** The fraction of rows for which at least one attack evades the model. */
  evaded: number;
  /** The agreement rate between the differentiable surrogate and the model. A low rate weakens the attacks. */
  agreement: number;
  attacks: AttackOutcome[];
  /** Each changed feature's share of the evasions, the largest first. */
  features: { name: string; share: number }[];
}

/** `--json` prints one line for each model. */
export type RobustnessReport = ModelRobustness[];

export function formatPercentage(fraction: number): string {
  return `${Math.round(100 * fraction)}%`;
}

export function formatEvasionSummary({ evaded: evasionRate, rows: rowCount }: ModelRobustness): string {
  return `${formatPercentage(evasionRate)} of ${rowCount} flagged rows can be made to pass`;
}
