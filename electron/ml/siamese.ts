// The Siamese network of Hsiao, Kao, Liu and Tso (2019). It runs on whichever TensorFlow.js back end is set.
import * as tf from '@tensorflow/tfjs-core';
import { IMAGE_PIXELS, IMAGE_SIDE } from './byte-image.ts';
import type { Row } from './matrix.ts';

const FILTER_COUNTS = [8, 16, 32, 32] as const;
/** The last feature map is this many rows high. */
const BAND_COUNT = 9;
const EMBEDDING_SIZE = 96;

/** Each layer's kernel and bias: four convolutions, the dense layer, and the unit that compares two embeddings. */
export const WEIGHT_SHAPES: number[][] = [
  ...FILTER_COUNTS.map((filterCount, layer) => [3, 3, FILTER_COUNTS[layer - 1] ?? 2, filterCount]),
  [(BAND_COUNT + 1) * FILTER_COUNTS[3], EMBEDDING_SIZE],
  [EMBEDDING_SIZE, 1],
].flatMap((kernel) => [kernel, kernel.slice(-1)]);

export function unpackWeights(values: Float32Array): tf.Tensor[] {
  let offset = 0;
  return WEIGHT_SHAPES.map((shape) => tf.tensor(values.slice(offset, (offset += tf.util.sizeFromShape(shape))), shape));
}

/** Downscaling attenuates texture, so the amplified horizontal gradient is a second input channel. */
function createInputTensor(images: Uint8Array[]): tf.Tensor4D {
  const values = new Float32Array(2 * images.length * IMAGE_PIXELS);
  let offset = 0;
  for (const image of images) {
    for (let pixel = 0; pixel < IMAGE_PIXELS; pixel++) {
      const gradientMagnitude = Math.abs(image[pixel]! - image[pixel % IMAGE_SIDE === 0 ? pixel : pixel - 1]!);
      values[offset++] = image[pixel]! / 64 - 1;
      values[offset++] = Math.sqrt(gradientMagnitude) / 2 - 0.5;
    }
  }
  return tf.tensor4d(values, [images.length, IMAGE_SIDE, IMAGE_SIDE, 2]);
}

/** One row for each image. Call it inside `tf.tidy`. */
export function embedImages(weights: tf.Tensor[], images: Uint8Array[]): tf.Tensor2D {
  let featureMaps = createInputTensor(images);
  FILTER_COUNTS.forEach((_, layer) => {
    const convolutionOutput = tf.conv2d(featureMaps, weights[2 * layer] as tf.Tensor4D, 1, 'valid');
    // Pooling first gives the same result for a quarter of the work.
    const poolingOutput =
      layer < FILTER_COUNTS.length - 1 ? tf.maxPool(convolutionOutput, 2, 2, 'valid') : convolutionOutput;
    featureMaps = tf.relu(tf.add<tf.Tensor4D>(poolingOutput, weights[2 * layer + 1]!));
  });
  // A byte's column is arbitrary, so only the row means (bands) and their mean are kept.
  const bands = tf.mean(featureMaps, 2);
  const summary = tf.concat([tf.reshape(bands, [images.length, -1]), tf.mean(bands, 1)], 1);
  return tf.sigmoid(tf.add<tf.Tensor2D>(tf.matMul(summary, weights[8]!), weights[9]!));
}

/** The log-odds that each two rows are of one family. */
export function compareEmbeddings(weights: tf.Tensor[], embeddings: tf.Tensor2D): tf.Tensor2D {
  const differences = tf.abs(tf.sub(tf.expandDims(embeddings, 0), tf.expandDims(embeddings, 1)));
  const logOdds = tf.add(tf.matMul(tf.reshape(differences, [-1, EMBEDDING_SIZE]), weights[10]!), weights[11]!);
  return tf.reshape(logOdds, [embeddings.shape[0], -1]);
}

/** A trained network, for one pair at a time. */
export class SiameseNetwork {
  private readonly weights: tf.Tensor[];
  private readonly head: Float32Array;
  private readonly embeddings = new WeakMap<Uint8Array, Row>();

  constructor(values: Float32Array) {
    this.weights = unpackWeights(values);
    this.head = values.subarray(-EMBEDDING_SIZE - 1);
  }

  /** As `compareEmbeddings`, for one pair. Embeddings are cached. */
  compareImages(image: Uint8Array, otherImage: Uint8Array): number {
    const [first, second] = [this.getEmbedding(image), this.getEmbedding(otherImage)];
    let logOdds = this.head[EMBEDDING_SIZE]!;
    for (let unit = 0; unit < EMBEDDING_SIZE; unit++)
      logOdds += this.head[unit]! * Math.abs(first[unit]! - second[unit]!);
    return logOdds;
  }

  private getEmbedding(image: Uint8Array): Row {
    const embedding = this.embeddings.get(image) ?? tf.tidy(() => embedImages(this.weights, [image]).dataSync());
    this.embeddings.set(image, embedding);
    return embedding;
  }
}
