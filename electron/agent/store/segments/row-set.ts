/** A bit set of a segment's row indexes. */
export class RowSet {
  private readonly words: Int32Array;

  constructor(private readonly rowCount: number) {
    this.words = new Int32Array(Math.ceil(rowCount / 32));
  }

  get size(): number {
    let size = 0;
    for (let word of this.words) {
      word -= (word >>> 1) & 0x55555555;
      word = (word & 0x33333333) + ((word >>> 2) & 0x33333333);
      size += Math.imul((word + (word >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
    }
    return size;
  }

  add(row: number): void {
    this.words[row >>> 5]! |= 1 << row;
  }

  addAll(): void {
    this.words.fill(0);
    this.invert();
  }

  invert(): void {
    const { words, rowCount } = this;
    for (let index = 0; index < words.length; index++) words[index] = ~words[index]!;
    if (rowCount % 32 > 0) words[words.length - 1]! &= ~(-1 << rowCount);
  }

  unionWith(other: RowSet): void {
    for (let index = 0; index < this.words.length; index++) this.words[index]! |= other.words[index]!;
  }

  intersectWith(other: RowSet): void {
    for (let index = 0; index < this.words.length; index++) this.words[index]! &= other.words[index]!;
  }

  /** Ascending. */
  toArray(): number[] {
    const rows: number[] = [];
    this.words.forEach((word, index) => {
      for (; word !== 0; word &= word - 1) rows.push(32 * index + 31 - Math.clz32(word & -word));
    });
    return rows;
  }
}
