// One field of a segment: each distinct value once, in lower case, and the rows that have it.
import { matchesValue, type QueryTerm } from '../../../protocol/query.ts';
import type { RowSet } from './row-set.ts';

/** Terminates each value. This byte never occurs in UTF-8. */
export const VALUE_TERMINATOR = 0xff;

export interface Column {
  field: string;
  /** Bit mask of the characters that occur, so that a word search skips columns of times, ids and hashes. */
  letters: number;
  /** The minimum and maximum value, or null unless every value is a number. */
  least: number | null;
  most: number | null;
  /** Layout: value count, text end offsets, row list end offsets, row lists, text. */
  data: Uint8Array;
}

export function computeCharacterMask(bytes: Uint8Array): number {
  let characterMask = 0;
  for (const byte of bytes) characterMask |= 1 << (byte >= 97 && byte <= 122 ? byte - 97 : 26 + (byte % 5));
  return characterMask;
}

/** A value that occurs in every row is encoded with an empty row list. */
export function encodeColumn(
  field: string,
  values: Map<string, number[]>,
  rowCount: number,
): Column & { text: Buffer } {
  const entries = Array.from(
    values,
    ([value, rowIndexes]) => [value.toLowerCase(), rowIndexes.length === rowCount ? [] : rowIndexes] as const,
  );
  const rowsOffset = 4 + 8 * entries.length;
  const textOffset = entries.reduce((size, [, rowIndexes]) => size + 2 * rowIndexes.length, rowsOffset);
  const data = Buffer.allocUnsafeSlow(
    entries.reduce((size, [value]) => size + Buffer.byteLength(value) + 1, textOffset),
  );
  data.writeUInt32LE(entries.length);
  let [rowCursor, textCursor, min, max] = [rowsOffset, textOffset, Infinity, -Infinity];
  entries.forEach(([value, rowIndexes], index) => {
    textCursor = data.writeUInt8(VALUE_TERMINATOR, textCursor + data.write(value, textCursor));
    for (const rowIndex of rowIndexes) rowCursor = data.writeUInt16LE(rowIndex, rowCursor);
    data.writeUInt32LE(textCursor, 4 + 4 * index);
    data.writeUInt32LE(rowCursor, 4 + 4 * (entries.length + index));
    if (!Number.isNaN(min)) [min, max] = [Math.min(min, Number(value)), Math.max(max, Number(value))];
  });
  const bounds = Number.isNaN(min) ? { least: null, most: null } : { least: min, most: max };
  return {
    field,
    letters: computeCharacterMask(data.subarray(textOffset)),
    ...bounds,
    data,
    text: data.subarray(textOffset),
  };
}

/** Adds to `matchingRows` the rows with a value that matches `term`. Every such value contains `needle`. */
export function addMatches(data: Buffer, term: QueryTerm, needle: Buffer, matchingRows: RowSet): void {
  const view = new DataView(data.buffer, data.byteOffset, data.length);
  const valueCount = view.getUint32(0, true);
  const getTextEnd = (index: number): number => view.getUint32(4 + 4 * index, true);
  const getRowsEnd = (index: number): number =>
    index < 0 ? 4 + 8 * valueCount : view.getUint32(4 + 4 * (valueCount + index), true);
  const isSubstringMatch = !term.range && term.substrings.length === 1 && (term.field?.match ?? 'part') === 'part';

  for (let index = 0, startOffset = getRowsEnd(valueCount - 1); index < valueCount; startOffset = getTextEnd(index++)) {
    const matchOffset = needle.length > 0 ? data.indexOf(needle, startOffset) : startOffset;
    if (matchOffset < 0) return;
    while (getTextEnd(index) <= matchOffset) startOffset = getTextEnd(index++);
    if (!isSubstringMatch && !matchesValue(term, data.toString('utf8', startOffset, getTextEnd(index) - 1))) continue;
    const [first, end] = [getRowsEnd(index - 1), getRowsEnd(index)];
    if (first === end) return matchingRows.addAll();
    for (let offset = first; offset < end; offset += 2) matchingRows.add(view.getUint16(offset, true));
  }
}
