/** Rows of equal length, stored one after another. */
export interface Matrix {
  rows: number;
  columns: number;
  values: Float64Array;
}

export type Row = ArrayLike<number>;

export function createMatrix(rows: readonly Row[]): Matrix {
  const columnCount = rows[0]?.length ?? 0;
  const values = new Float64Array(rows.length * columnCount);
  rows.forEach((row, index) => values.set(row, index * columnCount));
  return { rows: rows.length, columns: columnCount, values };
}

export function getRow({ columns: columnCount, values }: Matrix, index: number): Float64Array {
  return values.subarray(index * columnCount, (index + 1) * columnCount);
}

export function selectRows({ columns: columnCount, values }: Matrix, rowIndices: Int32Array): Matrix {
  const selectedValues = new Float64Array(rowIndices.length * columnCount);
  rowIndices.forEach((row, index) => {
    for (let column = 0; column < columnCount; column++)
      selectedValues[index * columnCount + column] = values[row * columnCount + column]!;
  });
  return { rows: rowIndices.length, columns: columnCount, values: selectedValues };
}

export function createIndices(count: number): Int32Array {
  return new Int32Array(count).map((_, index) => index);
}

/** Reorders `order[start..end)` so that entries passing `predicate` come first, and returns where they end. */
export function partitionIndices(
  order: Int32Array,
  start: number,
  end: number,
  predicate: (entry: number) => boolean,
): number {
  let boundary = start;
  for (let position = start; position < end; position++) {
    const entry = order[position]!;
    if (!predicate(entry)) continue;
    order[position] = order[boundary]!;
    order[boundary++] = entry;
  }
  return boundary;
}

/** The smallest and largest value of a column among the rows `order[start..end)`. */
export function getColumnRange(
  data: Matrix,
  column: number,
  order: Int32Array,
  start: number,
  end: number,
): [number, number] {
  let low = Infinity;
  let high = -Infinity;
  for (let position = start; position < end; position++) {
    const value = data.values[order[position]! * data.columns + column]!;
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return [low, high];
}
