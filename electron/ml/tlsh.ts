// TLSH, a fuzzy hash (Oliver, Cheng and Chen 2013), with 128 buckets.
// Hand-written because npm's `tlsh` is 29 times slower, and takes only strings. Stored families depend on these digests.
import { sortAscending } from './statistics.ts';

/** Pearson's permutation of 1990. */
const PEARSON_TABLE = Uint8Array.of(
  1, 87, 49, 12, 176, 178, 102, 166, 121, 193, 6, 84, 249, 230, 44, 163, 14, 197, 213, 181, 161, 85, 218, 80, 64,
  239, 24, 226, 236, 142, 38, 200, 110, 177, 104, 103, 141, 253, 255, 50, 77, 101, 81, 18, 45, 96, 31, 222, 25, 107,
  190, 70, 86, 237, 240, 34, 72, 242, 20, 214, 244, 227, 149, 235, 97, 234, 57, 22, 60, 250, 82, 175, 208, 5, 127,
  199, 111, 62, 135, 248, 174, 169, 211, 58, 66, 154, 106, 195, 245, 171, 17, 187, 182, 179, 0, 243, 132, 56, 148,
  75, 128, 133, 158, 100, 130, 126, 91, 13, 153, 246, 216, 219, 119, 68, 223, 78, 83, 88, 201, 99, 122, 11, 92, 32,
  136, 114, 52, 10, 138, 30, 48, 183, 156, 35, 61, 26, 143, 74, 251, 94, 129, 162, 63, 152, 170, 7, 115, 167, 241,
  206, 3, 150, 55, 59, 151, 220, 90, 53, 23, 131, 125, 173, 15, 238, 79, 95, 89, 16, 105, 137, 225, 224, 217, 160,
  37, 123, 118, 73, 2, 157, 46, 116, 9, 145, 134, 228, 207, 212, 202, 215, 69, 229, 27, 188, 67, 124, 168, 252, 42,
  4, 29, 108, 21, 247, 19, 205, 39, 203, 233, 40, 186, 147, 198, 192, 155, 33, 164, 191, 98, 204, 165, 180, 117, 76,
  140, 36, 210, 172, 41, 54, 159, 8, 185, 232, 113, 196, 231, 47, 146, 120, 51, 65, 28, 144, 254, 221, 93, 189, 194,
  139, 112, 43, 71, 109, 184, 209
); // prettier-ignore
const BUCKET_COUNT = 128;
const HEADER_LENGTH = 3;
/** Its length class, two ratios of quartiles, and the quartile of each bucket. The checksum is left out. */
const TLSH_LENGTH = HEADER_LENGTH + BUCKET_COUNT;

function countTriplets(bytes: Uint8Array): Uint32Array {
  const counts = new Uint32Array(256);
  const [s1, s2, s3, s4, s5, s6] = [
    PEARSON_TABLE[2]!,
    PEARSON_TABLE[3]!,
    PEARSON_TABLE[5]!,
    PEARSON_TABLE[7]!,
    PEARSON_TABLE[11]!,
    PEARSON_TABLE[13]!,
  ];
  let [e = 0, d = 0, c = 0, b = 0] = bytes.subarray(0, 4);
  for (let index = 4; index < bytes.length; index++) {
    const a = bytes[index]!;
    counts[PEARSON_TABLE[PEARSON_TABLE[PEARSON_TABLE[s1 ^ a]! ^ b]! ^ c]!]!++;
    counts[PEARSON_TABLE[PEARSON_TABLE[PEARSON_TABLE[s2 ^ a]! ^ b]! ^ d]!]!++;
    counts[PEARSON_TABLE[PEARSON_TABLE[PEARSON_TABLE[s3 ^ a]! ^ c]! ^ d]!]!++;
    counts[PEARSON_TABLE[PEARSON_TABLE[PEARSON_TABLE[s4 ^ a]! ^ c]! ^ e]!]!++;
    counts[PEARSON_TABLE[PEARSON_TABLE[PEARSON_TABLE[s5 ^ a]! ^ b]! ^ e]!]!++;
    counts[PEARSON_TABLE[PEARSON_TABLE[PEARSON_TABLE[s6 ^ a]! ^ d]! ^ e]!]!++;
    e = d;
    d = c;
    c = b;
    b = a;
  }
  return counts.subarray(0, BUCKET_COUNT);
}

function getLengthClass(length: number): number {
  const [base, offset] = length <= 656 ? [1.5, 0] : length <= 3199 ? [1.3, 8.72777] : [1.1, 62.5472];
  return Math.floor(Math.log(length) / Math.log(base) - offset);
}

export function computeTlsh(bytes: Uint8Array): Uint8Array {
  const counts = countTriplets(bytes);
  const sortedCounts = sortAscending(counts);
  const quartiles = [1, 2, 3].map((quarter) => sortedCounts[(quarter * BUCKET_COUNT) / 4 - 1]!);
  const ratios = quartiles.slice(0, 2).map((value) => Math.floor((100 * value) / (quartiles[2] || 1)) % 16);
  const body = counts.map((count) => quartiles.filter((edge) => count > edge).length);
  return Uint8Array.of(getLengthClass(bytes.length), ...ratios, ...body);
}

export function isTlsh(digest: Uint8Array): boolean {
  return (
    digest.length === TLSH_LENGTH &&
    digest.every((value, index) => index === 0 || value < (index < HEADER_LENGTH ? 16 : 4))
  );
}

/** 0 for the same file. Unrelated programs are usually over 100 apart. */
export function computeTlshDistance(first: Uint8Array, second: Uint8Array): number {
  const getCircularDistance = (index: number, range: number): number => {
    const difference = Math.abs(first[index]! - second[index]!);
    return Math.min(difference, range - difference);
  };
  const lengthDistance = getCircularDistance(0, 256);
  let distance = lengthDistance <= 1 ? lengthDistance : 12 * lengthDistance;
  for (const ratio of [getCircularDistance(1, 16), getCircularDistance(2, 16)])
    distance += ratio <= 1 ? ratio : 12 * (ratio - 1);
  for (let index = HEADER_LENGTH; index < TLSH_LENGTH; index++) {
    const difference = Math.abs(first[index]! - second[index]!);
    distance += difference === 3 ? 6 : difference;
  }
  return distance;
}
