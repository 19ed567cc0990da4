// Finds any number of literals in one pass over a field, with one table lookup per character.
import { END, NeedleTrie, NONE, START, type Needle } from './needle-trie.ts';

const ASCII_BITS = 7;
const ASCII_SIZE = 1 << ASCII_BITS;
/** A full table would take tens of megabytes. Real text reaches few states, so rows are made for those. */
const MAX_ROWS = 16_384;
const UNKNOWN = 0;
const START_ROW = 1;

export class TextAutomaton {
  /** After a scan, the first entries are the indices of the needles that were found. */
  readonly matchedNeedles: Int32Array;
  private readonly trie: NeedleTrie;
  /** For each row and ASCII character the next row, negated if a needle ends there. */
  private readonly table: Int16Array;
  /** Rows are allocated in input order, so most lead to row + 1. Caching that character avoids a lookup in `table`. */
  private readonly codeToNext: Int8Array;
  private readonly rowByState: Int16Array;
  private readonly stateByRow: Int32Array;
  /** The longest needle that ends in a row, and the longest that does if the text ends there. */
  private readonly longestMatch: Int32Array;
  private readonly longestMatchAtEnd: Int32Array;
  private readonly matchFlags: Uint8Array;
  private rowCount = 0;
  private matchCount = 0;

  constructor(needles: Needle[]) {
    this.trie = new NeedleTrie(needles);
    const stateCount = this.trie.longestMatch.length;
    const rowCapacity = Math.min(stateCount + 4, MAX_ROWS);
    this.table = new Int16Array(rowCapacity << ASCII_BITS);
    this.codeToNext = new Int8Array(rowCapacity);
    this.rowByState = new Int16Array(stateCount);
    this.stateByRow = new Int32Array(rowCapacity);
    this.longestMatch = new Int32Array(rowCapacity);
    this.longestMatchAtEnd = new Int32Array(rowCapacity);
    this.matchedNeedles = new Int32Array(needles.length);
    this.matchFlags = new Uint8Array(needles.length);
    this.resetTable();
  }

  /** Returns the number of needles that the lower-cased `text` contains. */
  scan(text: string): number {
    this.matchCount = 0;
    this.runAutomaton(text, false);
    const { matchCount, matchedNeedles, matchFlags } = this;
    for (let index = 0; index < matchCount; index++) matchFlags[matchedNeedles[index]!] = 0;
    return matchCount;
  }

  private runAutomaton(text: string, isLowerCased: boolean): void {
    const { table, codeToNext } = this;
    const { length } = text;
    let row = START_ROW;
    this.recordMatches(this.longestMatch[row]!);
    for (let index = 0; index < length; index++) {
      const code = text.charCodeAt(index);
      if (codeToNext[row] === code) {
        row++;
        continue;
      }
      let nextRow = code < ASCII_SIZE ? table[(row << ASCII_BITS) | code]! : UNKNOWN;
      if (nextRow <= 0) {
        if (code >= ASCII_SIZE && !isLowerCased && hasCase(code)) return this.runAutomaton(text.toLowerCase(), true);
        if (nextRow === UNKNOWN) nextRow = this.addTransition(row, code);
        if (nextRow < 0) this.recordMatches(this.longestMatch[(nextRow = -nextRow)]!);
      }
      row = nextRow;
    }
    this.recordMatches(this.longestMatchAtEnd[row]!);
  }

  private recordMatches(longestMatch: number): void {
    const { matchFlags, matchedNeedles, trie } = this;
    for (let needle = longestMatch; needle !== NONE && matchFlags[needle] === 0; needle = trie.suffixMatch[needle]!) {
      matchFlags[needle] = 1;
      matchedNeedles[this.matchCount++] = needle;
    }
  }

  private addTransition(sourceRow: number, code: number): number {
    const sourceState = this.stateByRow[sourceRow]!;
    if (this.rowCount === this.stateByRow.length) this.resetTable();
    const row = this.getOrCreateRow(sourceState);
    const state = this.trie.getNextState(sourceState, code >= 65 && code <= 90 ? code + 32 : code);
    const nextRow = this.trie.longestMatch[state] === NONE ? this.getOrCreateRow(state) : -this.getOrCreateRow(state);
    if (code < ASCII_SIZE) this.table[(row << ASCII_BITS) | code] = nextRow;
    if (code < ASCII_SIZE && nextRow === row + 1) this.codeToNext[row] = code;
    return nextRow;
  }

  private getOrCreateRow(state: number): number {
    const { trie, rowByState } = this;
    if (rowByState[state] === UNKNOWN) {
      const row = (rowByState[state] = this.rowCount++);
      this.stateByRow[row] = state;
      this.codeToNext[row] = NONE;
      this.longestMatch[row] = trie.longestMatch[state]!;
      this.longestMatchAtEnd[row] = trie.longestMatch[trie.getNextState(state, END.charCodeAt(0))]!;
    }
    return rowByState[state]!;
  }

  private resetTable(): void {
    this.table.fill(UNKNOWN, 0, this.rowCount << ASCII_BITS);
    this.rowByState.fill(UNKNOWN);
    this.rowCount = START_ROW;
    this.getOrCreateRow(this.trie.getNextState(0, START.charCodeAt(0)));
  }
}

/** Signs such as ® and ™ are common in programs' names, and need no change of case. */
function hasCase(code: number): boolean {
  return code >= 0xc0 && code !== 0x2122;
}
