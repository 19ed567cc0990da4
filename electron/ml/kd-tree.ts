import { getColumnRange, createIndices, partitionIndices, selectRows, type Matrix, type Row } from './matrix.ts';

const LEAF_SIZE = 24;
const LEAF = -1;

export interface KdTree {
  /** The rows, reordered so that each leaf's are adjacent in memory. */
  points: Matrix;
  /** The column that a node splits, or LEAF. */
  columns: Int32Array;
  /** A split's left child. The right one follows it. */
  lefts: Int32Array;
  /** In the split column, the largest value on the left and the smallest on the right. */
  leftEdges: Float64Array;
  rightEdges: Float64Array;
  /** The range of `points` under each node. */
  starts: Int32Array;
  ends: Int32Array;
}

/** `order[p]` is the row of `data` that became point `p`. */
export function buildKdTree(data: Matrix): { tree: KdTree; order: Int32Array } {
  const order = createIndices(data.rows);
  const nodes = [{ start: 0, end: data.rows, column: LEAF, left: 0, leftEdge: 0, rightEdge: 0 }];
  for (const node of nodes) {
    const { start, end } = node;
    if (end - start <= LEAF_SIZE) continue;
    let widestExtent = { column: 0, low: 0, high: 0 };
    for (let column = 0; column < data.columns; column++) {
      const [low, high] = getColumnRange(data, column, order, start, end);
      if (high - low > widestExtent.high - widestExtent.low) widestExtent = { column, low, high };
    }
    const { column, low, high } = widestExtent;
    const threshold = (low + high) / 2;
    const middle = partitionIndices(order, start, end, (row) => data.values[row * data.columns + column]! <= threshold);
    if (middle === start || middle === end) continue;
    nodes.push({ ...node, end: middle }, { ...node, start: middle });
    node.column = column;
    node.left = nodes.length - 2;
    node.leftEdge = getColumnRange(data, column, order, start, middle)[1];
    node.rightEdge = getColumnRange(data, column, order, middle, end)[0];
  }
  const tree = {
    points: selectRows(data, order),
    columns: Int32Array.from(nodes, ({ column }) => column),
    lefts: Int32Array.from(nodes, ({ left }) => left),
    leftEdges: Float64Array.from(nodes, ({ leftEdge }) => leftEdge),
    rightEdges: Float64Array.from(nodes, ({ rightEdge }) => rightEdge),
    starts: Int32Array.from(nodes, ({ start }) => start),
    ends: Int32Array.from(nodes, ({ end }) => end),
  };
  return { tree, order };
}

/** Finds the exact `count` nearest points. Each search overwrites the last one's results, nearest first. */
export class NeighborSearch {
  readonly points: Int32Array;
  readonly squaredDistances: Float64Array;
  private readonly query: Float64Array;
  /** The distance from the query to the current node's cell, column by column. */
  private readonly offsets: Float64Array;
  private resultCount = 0;

  constructor(
    private readonly tree: KdTree,
    count: number,
  ) {
    this.points = new Int32Array(count);
    this.squaredDistances = new Float64Array(count);
    this.query = new Float64Array(tree.points.columns);
    this.offsets = new Float64Array(tree.points.columns);
  }

  /** The query is the values of `source` from `start` on. */
  findNearest(source: Row, start = 0): void {
    for (let column = 0; column < this.query.length; column++) this.query[column] = source[start + column]!;
    this.squaredDistances[this.points.length - 1] = Infinity;
    this.resultCount = 0;
    this.visitNode(0, 0);
  }

  private visitNode(node: number, cellDistance: number): void {
    const { tree, offsets } = this;
    const column = tree.columns[node]!;
    if (column === LEAF) return this.scanLeaf(tree.starts[node]!, tree.ends[node]!);
    const leftGap = this.query[column]! - tree.leftEdges[node]!;
    const rightGap = tree.rightEdges[node]! - this.query[column]!;
    const nearSide = +(leftGap > rightGap);
    this.visitNode(tree.lefts[node]! + nearSide, cellDistance);
    const gap = nearSide ? leftGap : rightGap;
    const offset = offsets[column]!;
    const farDistance = cellDistance - offset * offset + gap * gap;
    if (farDistance >= this.squaredDistances[this.points.length - 1]!) return;
    offsets[column] = gap;
    this.visitNode(tree.lefts[node]! + 1 - nearSide, farDistance);
    offsets[column] = offset;
  }

  private scanLeaf(start: number, end: number): void {
    const { columns: columnCount, values } = this.tree.points;
    const { squaredDistances, points, query } = this;
    const lastSlot = points.length - 1;
    for (let point = start, offset = start * columnCount; point < end; point++) {
      let distance = 0;
      for (let column = 0; column < columnCount; column++) distance += (values[offset++]! - query[column]!) ** 2;
      if (distance >= squaredDistances[lastSlot]!) continue;
      let slot = this.resultCount < lastSlot ? this.resultCount++ : lastSlot;
      for (; slot > 0 && squaredDistances[slot - 1]! > distance; slot--) {
        squaredDistances[slot] = squaredDistances[slot - 1]!;
        points[slot] = points[slot - 1]!;
      }
      squaredDistances[slot] = distance;
      points[slot] = point;
    }
  }
}
