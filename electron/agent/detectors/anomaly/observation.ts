import { hashText, mixHashes, type Fact, type Frequencies } from '../../../ml/frequencies.ts';
import { memoizeFunction } from '../../../common/bounded-map.ts';

/** Added to the count of a fact that the user has labelled expected. */
const EXPECTED_FACT_PSEUDOCOUNT = 16;

/** Versions, ids and random suffixes would make every update and temporary name look new. */
export const normalizeText = memoizeFunction((text) =>
  text
    .slice(0, 2048)
    .toLowerCase()
    .replace(/[a-z\d]+/g, (word) =>
      !/\d/.test(word) ? word : word.length >= 20 ? '#' : word.replace(/[\da-f]*\d[\da-f]*/g, '#'),
    )
    .replace(/#(?:[._-]*#)+/g, '#'),
);

/** Facts are hashes, so no observed text outlives the history's retention. */
export function createFact(context: string, symbol: string): Fact {
  return [hashText(context), hashText(symbol)];
}

export function getFactKey([context, symbol]: Fact): number {
  return mixHashes(context, symbol);
}

/** Maps an unbounded `value` to between 0 and 1. Returns 0.5 at `halfSaturation`. */
export function scaleToUnitRange(value: number, halfSaturation: number): number {
  return value / (value + halfSaturation);
}

/** Collects the facts of one event, and measures their novelty against the learned frequencies. */
export class Observation {
  readonly facts: Fact[] = [];

  constructor(
    readonly frequencies: Frequencies,
    private readonly expectedFactKeys: ReadonlySet<number>,
  ) {}

  /** 1 if never seen, and a quarter if seen once. */
  getNovelty(fact: Fact): number {
    const smoothedCount =
      1 +
      this.frequencies.getCount(fact) +
      (this.expectedFactKeys.has(getFactKey(fact)) ? EXPECTED_FACT_PSEUDOCOUNT : 0);
    return 1 / (smoothedCount * smoothedCount);
  }

  /** Records `fact` and returns its novelty. */
  recordFact(fact: Fact): number {
    this.facts.push(fact);
    return this.getNovelty(fact);
  }

  /** Records `fact` and returns its novelty, weighted by how often its context has been seen. */
  recordWeightedFact(fact: Fact): number {
    return this.recordFact(fact) * scaleToUnitRange(this.frequencies.getTotal(fact[0]), 16);
  }
}

export interface Measurement {
  /** Each column is 0 for a common value and about 1 for a novel one. */
  row: number[];
  /** The fact that identifies this kind of event. */
  pattern: Fact;
  /** Builds the alert reasons, as in "has never … in 19 days" or "had never … until 3 hours ago". */
  describeNovelty: (auxiliaryVerb: 'has' | 'had', period: string) => (string | false | undefined)[];
}
