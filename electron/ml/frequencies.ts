// How often each symbol has been seen in each context. Both are 32-bit hashes.

const MAX_COUNTS = 200_000;
const TOTAL_SYMBOL = 0x51ed270b;
const DISTINCT_COUNT_SYMBOL = 0x2c1b3c6d;
/** Probability of a symbol that has not been seen in any context. */
const UNSEEN_PROBABILITY = 1 / 1024;
/** How many earlier symbols predict the next. */
export const SEQUENCE_ORDER = 3;

export type Counts = Map<number, number>;
export type Fact = readonly [context: number, symbol: number];

export function hashText(text: string): number {
  let hash = 0x811c9dc5 | 0;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return hash;
}

export function mixHashes(first: number, second: number): number {
  const bits = Math.imul(first ^ (first >>> 15), 0x85ebca6b) + second;
  return Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
}

/** Returns the facts of `symbol` with 0 to SEQUENCE_ORDER symbols of context. `previousSymbols` is oldest first. */
export function createSequenceFacts(context: number, previousSymbols: number[], symbol: number): Fact[] {
  const facts: Fact[] = [[context, symbol]];
  for (const previousSymbol of previousSymbols.slice(-SEQUENCE_ORDER).reverse())
    facts.push([mixHashes(facts.at(-1)![0], previousSymbol + 1), symbol]);
  return facts;
}

export class Frequencies {
  constructor(private readonly counts: Counts = new Map()) {}

  getCount([context, symbol]: Fact): number {
    return this.counts.get(mixHashes(context, symbol)) ?? 0;
  }

  getTotal(context: number): number {
    return this.getCount([context, TOTAL_SYMBOL]);
  }

  /** Surprisal in bits, with Witten-Bell smoothing: a context with many distinct symbols makes a new one more likely. */
  computeSurprise(sequence: Fact[]): number {
    const probability = sequence.reduce((backoffProbability, fact) => {
      const distinctCount = this.getCount([fact[0], DISTINCT_COUNT_SYMBOL]);
      return distinctCount === 0
        ? backoffProbability
        : (this.getCount(fact) + distinctCount * backoffProbability) / (this.getTotal(fact[0]) + distinctCount);
    }, UNSEEN_PROBABILITY);
    return Math.max(0, -Math.log2(probability));
  }

  addFact(fact: Fact): void {
    if (this.incrementCount(fact) === 1) this.incrementCount([fact[0], DISTINCT_COUNT_SYMBOL]);
    this.incrementCount([fact[0], TOTAL_SYMBOL]);
    if (this.counts.size > MAX_COUNTS) this.evictRarest();
  }

  private incrementCount([context, symbol]: Fact): number {
    const key = mixHashes(context, symbol);
    const count = (this.counts.get(key) ?? 0) + 1;
    this.counts.set(key, count);
    return count;
  }

  private evictRarest(): void {
    for (let evictionThreshold = 1; this.counts.size > MAX_COUNTS / 2; evictionThreshold *= 2) {
      for (const [key, count] of this.counts) if (count <= evictionThreshold) this.counts.delete(key);
    }
  }
}
