import type { Row } from './matrix.ts';

export const LEAF = -1;

/** Binary trees in flat arrays, as plain data that survives JSON. */
export interface Forest {
  roots: number[];
  /** The column that a node tests, or LEAF. */
  column: number[];
  /** A split's threshold, or a leaf's output. Rows at or below the threshold go left. */
  value: number[];
  /** A split's left child. The right one follows it. */
  left: number[];
}

export type ReadonlyForest = { readonly [Part in keyof Forest]: ArrayLike<number> & Iterable<number> };

export function createForest(): Forest {
  return { roots: [], column: [], value: [], left: [] };
}

function addLeaf(forest: Forest): number {
  forest.value.push(0);
  forest.left.push(0);
  return forest.column.push(LEAF) - 1;
}

export function addTree(forest: Forest): number {
  const root = addLeaf(forest);
  forest.roots.push(root);
  return root;
}

/** Turns a leaf into a split and returns its new left child. */
export function splitNode(forest: Forest, node: number, column: number, threshold: number): number {
  const left = addLeaf(forest);
  addLeaf(forest);
  forest.column[node] = column;
  forest.value[node] = threshold;
  forest.left[node] = left;
  return left;
}

export function evaluateTree({ column, value, left }: ReadonlyForest, root: number, row: Row): number {
  let node = root;
  for (let splitColumn = column[node]!; splitColumn !== LEAF; splitColumn = column[node]!) {
    node = left[node]! + Number(row[splitColumn]! > value[node]!);
  }
  return value[node]!;
}

export function evaluateForest(forest: ReadonlyForest, row: Row): number {
  let total = 0;
  for (const root of forest.roots) total += evaluateTree(forest, root, row);
  return total;
}
