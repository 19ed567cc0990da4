// VAASI's fourth step: a random forest tests whether a perturbed row is still abnormal, and repairs it if not.
import { binColumns } from './binning.ts';
import { LEAF, evaluateTree } from './forest.ts';
import { subtractRows, computeNorm, type AttackSample } from './gradient-attacks.ts';
import { createIndices, createMatrix } from './matrix.ts';
import type { Random } from './random.ts';
import { countBelow } from './statistics.ts';
import { createBaggingLearner, predictEnsemble, type Ensemble } from './tree-learners.ts';

const TREE_COUNT = 10;
const MAX_DEPTH = 10;

/** The path to one abnormal leaf: the interval (lowerBound, upperBound] for each tested column. */
type DecisionPath = Map<number, [lowerBound: number, upperBound: number]>;

export class AbnormalityCheck {
  private readonly ensemble: Ensemble;
  private readonly trees: { root: number; paths: DecisionPath[] }[];
  /** By column, the ascending values that the training rows have. */
  private readonly valuesByColumn: number[][];

  constructor(normalRows: number[][], abnormalRows: number[][], random: Random) {
    const rows = [...normalRows, ...abnormalRows];
    const labels = rows.map((_, row) => Number(row >= normalRows.length));
    const weights = labels.map((label) => (label ? normalRows.length / abnormalRows.length : 1));
    const trainingSet = { data: binColumns(createMatrix(rows)), labels, weights, rows: createIndices(rows.length) };
    this.ensemble = createBaggingLearner({ treeCount: TREE_COUNT, depth: MAX_DEPTH, minLeafWeight: 1 })(
      trainingSet,
      random,
    );
    this.trees = Array.from(this.ensemble.forest.roots, (root) => ({
      root,
      paths: this.collectAbnormalPaths(root, new Map()),
    }));
    this.valuesByColumn = rows[0]!.map((_, column) =>
      [...new Set(rows.map((row) => row[column]!))].sort((a, b) => a - b),
    );
  }

  isAbnormal(row: number[]): boolean {
    return predictEnsemble(this.ensemble, row) > 0.5;
  }

  /**
   * Takes the path that needs the least change, in one tree after another until the forest agrees. The result's range is
   * narrowed to those paths. Returns undefined if no path lies within the sample's bounds.
   */
  repairSample(sample: AttackSample): AttackSample | undefined {
    let currentSample: AttackSample | undefined = sample;
    while (currentSample && !this.isAbnormal(currentSample.row)) {
      const previousSample: AttackSample = currentSample;
      const computeCost = ({ row }: AttackSample): number => computeNorm(subtractRows(row, previousSample.row), 'L2');
      currentSample = this.trees
        .filter(({ root }) => !isAbnormalVote(evaluateTree(this.ensemble.forest, root, previousSample.row)))
        .flatMap(({ paths }) => paths.flatMap((path) => this.projectOntoPath(previousSample, path) ?? []))
        .reduce<AttackSample | undefined>(
          (best, candidate) => (best && computeCost(best) <= computeCost(candidate) ? best : candidate),
          undefined,
        );
    }
    return currentSample;
  }

  private collectAbnormalPaths(node: number, path: DecisionPath): DecisionPath[] {
    const { forest } = this.ensemble;
    const [column, value, left] = [forest.column[node]!, forest.value[node]!, forest.left[node]!];
    if (column === LEAF) return isAbnormalVote(value) ? [path] : [];
    const [lowerBound, upperBound] = path.get(column) ?? [-Infinity, Infinity];
    return [
      ...this.collectAbnormalPaths(left, new Map(path).set(column, [lowerBound, value])),
      ...this.collectAbnormalPaths(left + 1, new Map(path).set(column, [value, upperBound])),
    ];
  }

  /** A feature is moved only to a value that a training row has, which keeps categories legal. */
  private projectOntoPath(sample: AttackSample, path: DecisionPath): AttackSample | undefined {
    const [row, low, high] = [[...sample.row], [...sample.low], [...sample.high]];
    for (const [column, [lowerBound, upperBound]] of path) {
      const columnValues = this.valuesByColumn[column]!;
      const boundIndex = countBelow(columnValues, lowerBound);
      const minValue =
        row[column]! > lowerBound
          ? Math.min(row[column]!, columnValues[boundIndex + 1] ?? 1)
          : columnValues[boundIndex + 1]!;
      if (lowerBound > -Infinity) low[column] = Math.max(low[column]!, minValue);
      high[column] = Math.min(high[column]!, upperBound);
      if (!(low[column]! <= high[column])) return undefined;
      row[column] = Math.min(high[column], Math.max(low[column]!, row[column]!));
    }
    return { ...sample, row, low, high };
  }
}

function isAbnormalVote(output: number): boolean {
  return output * TREE_COUNT > 0.5;
}
