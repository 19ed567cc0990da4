// Aho and Corasick 1975: a trie of literals with failure links.
import type { MatchPosition } from './rule.ts';

/** Sentinels for the start and end of a field. They are upper case, so lower-cased text cannot contain them. */
export const START = 'S';
export const END = 'E';
export const NONE = -1;

/** `text` is in lower case. */
export interface Needle {
  text: string;
  position: MatchPosition;
}

function toAnchoredText({ text, position }: Needle): string {
  return `${position === 'whole' || position === 'start' ? START : ''}${text}${position === 'whole' || position === 'end' ? END : ''}`;
}

function getCommonPrefixLength(first: string, second: string): number {
  let length = 0;
  while (length < first.length && first[length] === second[length]) length++;
  return length;
}

export class NeedleTrie {
  /** The longest needle that ends in a state, and for each needle the next shorter that ends with it. */
  readonly longestMatch: Int32Array;
  readonly suffixMatch: Int32Array;
  /** States are numbered level by level, so a state's children run up to the next state's first. */
  private readonly firstChild: Int32Array;
  private readonly edgeCodes: Uint16Array;
  private readonly failureLinks: Int32Array;

  /** The needles must differ from each other. */
  constructor(needles: Needle[]) {
    const words = needles.map(toAnchoredText);
    const order = [...words.keys()].sort((a, b) => (words[a]! < words[b]! ? -1 : 1));
    const sortedWords = order.map((needle) => words[needle]!);
    const stateCount = sortedWords.reduce(
      (count, word, index) => count + word.length - getCommonPrefixLength(word, sortedWords[index - 1] ?? ''),
      1,
    );
    this.longestMatch = new Int32Array(stateCount).fill(NONE);
    this.suffixMatch = new Int32Array(needles.length).fill(NONE);
    this.firstChild = new Int32Array(stateCount + 1).fill(stateCount);
    this.edgeCodes = new Uint16Array(stateCount);
    this.failureLinks = new Int32Array(stateCount);
    this.buildStates(sortedWords, order);
    this.buildFailureLinks();
  }

  getNextState(sourceState: number, code: number): number {
    const { firstChild, edgeCodes } = this;
    for (let state = sourceState; ; state = this.failureLinks[state]!) {
      for (let low = firstChild[state]!, high = firstChild[state + 1]!; low < high;) {
        const child = (low + high) >> 1;
        if (edgeCodes[child] === code) return child;
        if (edgeCodes[child]! < code) low = child + 1;
        else high = child;
      }
      if (state === 0) return 0;
    }
  }

  /** Each state corresponds to the range of `sortedWords` that share its prefix. */
  private buildStates(sortedWords: string[], order: number[]): void {
    const starts = new Int32Array(this.failureLinks.length);
    const depths = starts.slice();
    const ends = starts.slice().fill(sortedWords.length);
    for (let state = 0, count = 1; state < count; state++) {
      const depth = depths[state]!;
      let wordIndex = starts[state]!;
      if (sortedWords[wordIndex]?.length === depth) this.longestMatch[state] = order[wordIndex++]!;
      this.firstChild[state] = count;
      for (; wordIndex < ends[state]!; count++) {
        const code = (this.edgeCodes[count] = sortedWords[wordIndex]!.charCodeAt(depth));
        starts[count] = wordIndex;
        while (wordIndex < ends[state]! && sortedWords[wordIndex]!.charCodeAt(depth) === code) wordIndex++;
        ends[count] = wordIndex;
        depths[count] = depth + 1;
      }
    }
  }

  private buildFailureLinks(): void {
    const { firstChild, edgeCodes, failureLinks, longestMatch } = this;
    for (let state = 1; state < failureLinks.length; state++) {
      const failureState = failureLinks[state]!;
      for (let child = firstChild[state]!; child < firstChild[state + 1]!; child++)
        failureLinks[child] = this.getNextState(failureState, edgeCodes[child]!);
      if (longestMatch[state] === NONE) longestMatch[state] = longestMatch[failureState]!;
      else this.suffixMatch[longestMatch[state]!] = longestMatch[failureState]!;
    }
  }
}
