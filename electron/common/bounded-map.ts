// Hand-written because lru-cache 11 is no faster, and fails to load in Electron 25, where the tests run electron/main.

/** A map that keeps at most the `maxSize` entries that were set last, so that hostile input cannot fill memory. */
export class BoundedMap<Key, Value> extends Map<Key, Value> {
  /**
   * Keys that are not reinserted when set again: repeated reinsertion leaves deleted entries that slow V8's hash
   * tables.
   */
  private readonly recentKeys = new Set<Key>();

  constructor(private readonly maxSize: number) {
    super();
  }

  override set(key: Key, value: Value): this {
    const { recentKeys, maxSize } = this;
    if (!recentKeys.has(key)) {
      this.delete(key);
      if (recentKeys.add(key).size > maxSize >> 4) recentKeys.clear();
    }
    super.set(key, value);
    if (this.size <= maxSize) return this;
    // Evicts a batch, because finding a map's first entry gets slower with each deletion.
    for (const oldestKey of this.keys()) if (this.delete(oldestKey) && this.size <= maxSize - (maxSize >> 4)) break;
    return this;
  }
}

/** Caches the results of a pure function of a short string. */
export function memoizeFunction<Result>(computeResult: (text: string) => Result): (text: string) => Result {
  const cache = new Map<string, Result>();
  return (text) => {
    let result = cache.get(text);
    if (result !== undefined) return result;
    result = computeResult(text);
    if (cache.size >= 1024) cache.clear();
    if (text.length <= 256) cache.set(text, result);
    return result;
  };
}
