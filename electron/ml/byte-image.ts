// A file as a grey picture, one pixel a byte (Nataraj et al. 2011), shrunk as by Hsiao, Kao, Liu and Tso (2019).
import { computeMean } from './statistics.ts';

export const IMAGE_SIDE = 105;
export const IMAGE_PIXELS = IMAGE_SIDE * IMAGE_SIDE;
const HASH_SIDE = 8;
const KIB = 1024;
/** Malimg's width for files under each size in KiB. */
const WIDTHS = [[10, 32], [30, 64], [60, 128], [100, 256], [200, 384], [500, 512], [1000, 768], [2048, 1024]] as const; // prettier-ignore

/** Malimg caps the width at 1,024, which would scale a large file to an image only a few pixels wide. */
function getImageWidth(size: number): number {
  return WIDTHS.find(([limit]) => size < limit * KIB)?.[1] ?? Math.round(Math.sqrt(size / 2));
}

function computeCubicWeight(offset: number): number {
  const x = Math.abs(offset);
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
}

/** Scales a picture to `height` rows with an antialiased bicubic filter, and swaps its rows and columns. */
function scaleAndTranspose(pixels: Uint8Array, width: number, height: number): Uint8Array {
  const rowCount = Math.floor(pixels.length / width);
  const step = rowCount / height;
  const filterScale = Math.max(1, step);
  const transposedPixels = new Uint8ClampedArray(width * height);
  const sums = new Float64Array(width);
  for (let row = 0; row < height; row++) {
    const center = (row + 0.5) * step;
    const end = Math.min(rowCount, Math.round(center + 2 * filterScale));
    let totalWeight = 0;
    sums.fill(0);
    for (let sourceRow = Math.max(0, Math.round(center - 2 * filterScale)); sourceRow < end; sourceRow++) {
      const weight = computeCubicWeight((sourceRow + 0.5 - center) / filterScale);
      totalWeight += weight;
      for (let x = 0, offset = sourceRow * width; x < width; x++) sums[x]! += weight * pixels[offset + x]!;
    }
    for (let x = 0; x < width; x++) transposedPixels[x * height + row] = sums[x]! / totalWeight;
  }
  return new Uint8Array(transposedPixels.buffer);
}

function resizeImage(pixels: Uint8Array, width: number, newWidth: number, newHeight: number): Uint8Array {
  return scaleAndTranspose(scaleAndTranspose(pixels, width, newHeight), newHeight, newWidth);
}

/** Keeps the aspect, and centres on black. A last partial row is dropped. */
export function createByteImage(bytes: Uint8Array): Uint8Array {
  const image = new Uint8Array(IMAGE_PIXELS);
  const width = getImageWidth(bytes.length);
  const height = Math.floor(bytes.length / width);
  if (height === 0) return image;
  const scaleToFit = (length: number): number =>
    Math.max(1, Math.round((length * IMAGE_SIDE) / Math.max(width, height)));
  const [columnCount, rowCount] = [scaleToFit(width), scaleToFit(height)];
  const scaledPixels = resizeImage(bytes, width, columnCount, rowCount);
  const originOffset = ((IMAGE_SIDE - rowCount) >> 1) * IMAGE_SIDE + ((IMAGE_SIDE - columnCount) >> 1);
  for (let row = 0; row < rowCount; row++)
    image.set(scaledPixels.subarray(row * columnCount, (row + 1) * columnCount), originOffset + row * IMAGE_SIDE);
  return image;
}

/** 64 bits, one a byte: which parts of the image are brighter than its mean. */
export function computeAverageHash(image: Uint8Array): Uint8Array {
  const thumbnail = resizeImage(image, IMAGE_SIDE, HASH_SIDE, HASH_SIDE);
  const meanBrightness = computeMean(thumbnail);
  return thumbnail.map((pixel) => Number(pixel > meanBrightness));
}
