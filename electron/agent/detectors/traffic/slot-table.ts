const ASSOCIATIVITY = 4;
/** Slot layout in 32-bit words: key (4), access count (1), padding (1), last access time (2). */
const WORDS_PER_SLOT = 8;
const ACCESS_COUNT_OFFSET = 4;
const MAX_ACCESS_COUNT = 2 ** 30;

function getTimeIndex(slot: number): number {
  return (WORDS_PER_SLOT / 2) * slot + 3;
}

function mixHash(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, 0x85ebca6b);
  return Math.imul(product ^ (product >>> 15), 0xc2b2ae35) ^ (product >>> 13);
}

/**
 * A set-associative cache that reuses its entries, so that a flood allocates no memory. A key is four 32-bit
 * words. Entries accessed only once are evicted first, so spoofed senders evict each other.
 */
export class SlotTable<Entry> {
  /** Access count of the entry that `acquireEntry` last returned. At 1, the caller must reset its stale fields. */
  accessCount = 0;
  /** Number of entries evicted before they expired. */
  evictionCount = 0;
  private readonly words: Int32Array;
  private readonly times: Float64Array;
  private readonly entries: (Entry | undefined)[];
  private readonly mask: number;

  /** `size` is a power of two. An entry expires `ttlMs` after its last access. */
  constructor(
    size: number,
    private readonly ttlMs: number,
    private readonly seed: number,
    private readonly createEntry: () => Entry,
  ) {
    this.words = new Int32Array(WORDS_PER_SLOT * size);
    this.times = new Float64Array(this.words.buffer);
    this.entries = Array<Entry | undefined>(size).fill(undefined);
    this.mask = (size - 1) & -ASSOCIATIVITY;
  }

  acquireEntry(key0: number, key1: number, key2: number, key3: number, now: number): Entry {
    const { words, times } = this;
    const firstSlot = mixHash(mixHash(mixHash(mixHash(this.seed, key0), key1), key2), key3) & this.mask;
    for (let slot = firstSlot; slot < firstSlot + ASSOCIATIVITY; slot++) {
      const offset = WORDS_PER_SLOT * slot;
      if (
        words[offset] !== key0 ||
        words[offset + 1] !== key1 ||
        words[offset + 2] !== key2 ||
        words[offset + 3] !== key3
      )
        continue;
      if (!this.isLive(slot, now)) return this.assignSlot(slot, key0, key1, key2, key3, now);
      const accessCount = words[offset + ACCESS_COUNT_OFFSET]!;
      this.accessCount = words[offset + ACCESS_COUNT_OFFSET] =
        accessCount < MAX_ACCESS_COUNT ? accessCount + 1 : MAX_ACCESS_COUNT / 2 + 1;
      times[getTimeIndex(slot)] = now;
      return this.entries[slot]!;
    }
    return this.assignSlot(this.selectEvictionSlot(firstSlot, now), key0, key1, key2, key3, now);
  }

  getLiveEntries(now: number): Entry[] {
    return this.entries.filter((_, slot) => this.isLive(slot, now)) as Entry[];
  }

  private isLive(slot: number, now: number): boolean {
    return (
      this.words[WORDS_PER_SLOT * slot + ACCESS_COUNT_OFFSET] !== 0 &&
      now - this.times[getTimeIndex(slot)]! <= this.ttlMs
    );
  }

  private assignSlot(slot: number, key0: number, key1: number, key2: number, key3: number, now: number): Entry {
    const { words } = this;
    const offset = WORDS_PER_SLOT * slot;
    words[offset] = key0;
    words[offset + 1] = key1;
    words[offset + 2] = key2;
    words[offset + 3] = key3;
    this.accessCount = words[offset + ACCESS_COUNT_OFFSET] = 1;
    this.times[getTimeIndex(slot)] = now;
    return (this.entries[slot] ??= this.createEntry());
  }

  private selectEvictionSlot(firstSlot: number, now: number): number {
    let selectedSlot = firstSlot;
    let minPriority = Infinity;
    for (let slot = firstSlot; slot < firstSlot + ASSOCIATIVITY; slot++) {
      if (!this.isLive(slot, now)) return slot;
      const priority =
        this.times[getTimeIndex(slot)]! +
        (this.words[WORDS_PER_SLOT * slot + ACCESS_COUNT_OFFSET]! > 1 ? this.ttlMs / 8 : 0);
      if (priority >= minPriority) continue;
      minPriority = priority;
      selectedSlot = slot;
    }
    this.evictionCount++;
    return selectedSlot;
  }
}
