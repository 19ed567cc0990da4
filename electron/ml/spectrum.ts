/** The frequency features of a frame: its DFT's modulus, the first half, as `ln(1 + x) / scale`. */
export class Spectrum {
  readonly binCount: number;
  private readonly cosines: Float64Array;
  private readonly sines: Float64Array;
  private readonly sums: Float64Array;
  private readonly differences: Float64Array;

  /** `length` is even. */
  constructor(
    length: number,
    private readonly scale: number,
  ) {
    const binCount = (this.binCount = length / 2 + 1);
    const getAngle = (index: number): number =>
      (2 * Math.PI * Math.floor(index / binCount) * (index % binCount)) / length;
    this.cosines = Float64Array.from({ length: binCount * binCount }, (_, index) => Math.cos(getAngle(index)));
    this.sines = Float64Array.from({ length: binCount * binCount }, (_, index) => Math.sin(getAngle(index)));
    this.sums = new Float64Array(binCount);
    this.differences = new Float64Array(binCount);
  }

  /** Writes `binCount` values to `output`, starting at `offset`. */
  write(signal: Float64Array, output: Float64Array, offset: number): void {
    const { binCount, cosines, sines, sums, differences } = this;
    const halfLength = binCount - 1;
    let firstNonZero = 0;
    while (firstNonZero < signal.length && signal[firstNonZero] === 0) firstNonZero++;
    if (firstNonZero === signal.length) return void output.fill(0, offset, offset + binCount);
    // Samples n and N - n share a cosine and have opposite sines, which halves the work.
    sums[0] = signal[0]!;
    sums[halfLength] = signal[halfLength]!;
    for (let index = 1; index < halfLength; index++) {
      sums[index] = signal[index]! + signal[2 * halfLength - index]!;
      differences[index] = signal[index]! - signal[2 * halfLength - index]!;
    }
    for (let bin = 0, tableIndex = 0; bin < binCount; bin++) {
      let real = 0;
      let imaginary = 0;
      for (let index = 0; index < binCount; index++, tableIndex++) {
        real += sums[index]! * cosines[tableIndex]!;
        imaginary += differences[index]! * sines[tableIndex]!;
      }
      output[offset + bin] = Math.log(1 + Math.sqrt(real * real + imaginary * imaginary)) / this.scale;
    }
  }
}
