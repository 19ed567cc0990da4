// Evaluates a two-class model in LightGBM's text format.
import { sigmoid } from './logistic.ts';
import type { Row } from './matrix.ts';

const CATEGORICAL = 1;
const DEFAULT_LEFT = 2;
const ZERO_IS_MISSING = 1;
const ZERO_THRESHOLD = 1e-35;

interface Tree {
  feature: number[];
  threshold: number[];
  decision: number[];
  /** A negative child `c` is the leaf `~c`. */
  left: number[];
  right: number[];
  leaves: number[];
  /** Each categorical split's span of `categoryBits`. */
  categoryBounds: number[];
  categoryBits: number[];
}

export interface LightGbmModel {
  featureCount: number;
  /** What the sum of the trees is multiplied by. */
  sigmoidScale: number;
  trees: Tree[];
}

function getSetting(block: string, key: string): string {
  const start = block.indexOf(`\n${key}=`);
  return start < 0 ? '' : block.slice(start + key.length + 2, block.indexOf('\n', start + 1) >>> 0).trim();
}

function parseTree(block: string, featureCount: number): Tree {
  const createTreeError = (): Error =>
    new Error(`invalid LightGBM model: tree ${parseInt(block)} is corrupt or of an unsupported type`);
  const parseList = (key: string): number[] => {
    const text = getSetting(block, key);
    if (/[^-+\d.e ]/.test(text)) throw createTreeError();
    // Several times as fast as converting each number.
    try {
      return JSON.parse(`[${text.replaceAll(' ', ',')}]`) as number[];
    } catch {
      throw createTreeError();
    }
  };
  const tree: Tree = {
    feature: parseList('split_feature'),
    threshold: parseList('threshold'),
    decision: parseList('decision_type'),
    left: parseList('left_child'),
    right: parseList('right_child'),
    leaves: parseList('leaf_value'),
    categoryBounds: parseList('cat_boundaries'),
    categoryBits: parseList('cat_threshold'),
  };
  const splitCount = tree.leaves.length - 1;
  // Children follow their parent, so traversal cannot loop.
  const isValidChild = (child: number, parent: number): boolean =>
    Number.isInteger(child) && (child < 0 ? child >= ~splitCount : child > parent && child < splitCount);
  const isValid =
    getSetting(block, 'is_linear') !== '1' &&
    [tree.feature, tree.threshold, tree.decision, tree.left, tree.right].every(({ length }) => length === splitCount) &&
    tree.feature.every((feature) => Number.isInteger(feature) && feature >= 0 && feature < featureCount) &&
    tree.left.every(isValidChild) &&
    tree.right.every(isValidChild) &&
    tree.leaves.every(Number.isFinite);
  if (!isValid) throw createTreeError();
  return tree;
}

export function parseLightGbm(text: string): LightGbmModel {
  const end = text.indexOf('\nend of trees');
  if (end < 0) throw new Error('invalid LightGBM model: missing "end of trees" marker');
  const [header = '', ...blocks] = text.slice(0, end).split('\nTree=');
  const sigmoidScale = Number(/^binary sigmoid:(\S+)/.exec(getSetting(header, 'objective'))?.[1]);
  if (!(sigmoidScale > 0) || !Number.isFinite(sigmoidScale) || blocks.length === 0)
    throw new Error(
      `invalid LightGBM model: expected a binary objective and at least one tree; found objective "${getSetting(header, 'objective').slice(0, 40)}" and ${blocks.length} trees`,
    );
  const featureCount = Number(getSetting(header, 'max_feature_idx')) + 1;
  return { featureCount, sigmoidScale, trees: blocks.map((block) => parseTree(block, featureCount)) };
}

function shouldGoLeft(tree: Tree, node: number, value: number): boolean {
  const [decision, threshold] = [tree.decision[node]!, tree.threshold[node]!];
  if (decision & CATEGORICAL) {
    const word = tree.categoryBounds[threshold]! + Math.floor(value / 32);
    const isListed = value >= 0 && word < tree.categoryBounds[threshold + 1]!;
    return isListed && ((tree.categoryBits[word]! >>> (value & 31)) & 1) === 1;
  }
  if (decision >>> 2 === ZERO_IS_MISSING && Math.abs(value) <= ZERO_THRESHOLD) return (decision & DEFAULT_LEFT) !== 0;
  return value <= threshold;
}

export function predictLightGbm({ trees, sigmoidScale }: LightGbmModel, row: Row): number {
  let margin = 0;
  for (const tree of trees) {
    let node = tree.feature.length > 0 ? 0 : ~0;
    while (node >= 0) node = (shouldGoLeft(tree, node, row[tree.feature[node]!]!) ? tree.left : tree.right)[node]!;
    margin += tree.leaves[~node]!;
  }
  return sigmoid(sigmoidScale * margin);
}
