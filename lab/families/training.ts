// Trains the Siamese network on TensorFlow's native library.
import { createRequire } from 'node:module';
import util from 'node:util';
import * as tf from '@tensorflow/tfjs-core';
import { sampleItems, type Random } from '../../electron/ml/random.ts';
import { compareEmbeddings, embedImages, unpackWeights, WEIGHT_SHAPES } from '../../electron/ml/siamese.ts';
import { describeError, UserError } from '../../electron/common/errors.ts';
import type { Family } from './synthetic-families.ts';

/** Every two images of a batch form a pair, so 48 images give over 1,000 training pairs. */
const BATCH_SHAPE = { familyCount: 16, memberCount: 3 };

export interface Schedule {
  stepCount: number;
  learningRate: number;
}

export function startNativeBackend(): void {
  // tfjs-node calls two functions that Node no longer has.
  Object.assign(util, { isArray: Array.isArray, isNullOrUndefined: (value: unknown) => (value ?? null) === null });
  try {
    createRequire(import.meta.url)('@tensorflow/tfjs-node');
  } catch (error) {
    const cause = describeError(error).split('\n')[0];
    throw new UserError(`Training needs tfjs-node (${cause}). Run: npm install --no-save @tensorflow/tfjs-node@4.22`);
  }
}

/** He's initialisation. The last unit starts out as a plain L1 distance. */
export function createInitialWeights(random: Random): Float32Array {
  const layers = WEIGHT_SHAPES.map((shape, index) => {
    const size = tf.util.sizeFromShape(shape);
    const bound = shape.length === 1 ? 0 : Math.sqrt((6 * shape.at(-1)!) / size);
    const fixedValue = [-0.5, 3][index - WEIGHT_SHAPES.length + 2];
    return Array.from({ length: size }, () => fixedValue ?? bound * (2 * random() - 1));
  });
  return Float32Array.from(layers.flat());
}

/** Sums a softmax loss over each image's positive pairs and a class-balanced logistic loss over all pairs. */
function computeLoss(logOdds: tf.Tensor2D, labels: number[]): tf.Scalar {
  const createPairMask = (predicate: (row: number, column: number) => boolean): tf.Tensor2D =>
    tf.tensor2d(labels.map((_, row) => labels.map((_, column) => Number(row !== column && predicate(row, column)))));
  const positiveMask = createPairMask((row, column) => labels[row] === labels[column]);
  const negativeMask = createPairMask((row, column) => labels[row] !== labels[column]);
  const computeMaskedMean = (pairs: tf.Tensor, values: tf.Tensor): tf.Scalar =>
    tf.div(tf.sum(tf.mul(pairs, values)), tf.sum(pairs));
  const negativeLogSumExp = tf.log(tf.add(tf.sum(tf.mul(negativeMask, tf.exp(logOdds)), 1, true), 1e-12));
  return tf.addN([
    computeMaskedMean(positiveMask, tf.softplus(tf.sub(negativeLogSumExp, logOdds))),
    computeMaskedMean(positiveMask, tf.softplus(tf.neg(logOdds))),
    computeMaskedMean(negativeMask, tf.softplus(logOdds)),
  ]);
}

/** Each batch draws evenly from the `sources`. */
export function trainNetwork(
  initialWeights: Float32Array,
  sources: Family[][],
  { stepCount, learningRate }: Schedule,
  random: Random,
): Float32Array {
  const weights = unpackWeights(initialWeights).map((tensor) => tf.variable(tensor));
  const optimizer = tf.train.adam(learningRate);
  for (let step = 0; step < stepCount; step++) {
    Object.assign(optimizer, { learningRate: (learningRate * (1 + Math.cos((Math.PI * step) / stepCount))) / 2 });
    const batch = sources
      .flatMap((families) => sampleItems(families, BATCH_SHAPE.familyCount / sources.length, random))
      .map((family) => sampleItems(family, BATCH_SHAPE.memberCount, random));
    const labels = batch.flatMap((members, family) => members.map(() => family));
    tf.tidy(
      () =>
        void optimizer.minimize(
          () => computeLoss(compareEmbeddings(weights, embedImages(weights, batch.flat())), labels),
          false,
          weights,
        ),
    );
  }
  const trainedWeights = Float32Array.from(weights.flatMap((tensor) => [...tensor.dataSync()]));
  tf.dispose(weights);
  optimizer.dispose();
  return trainedWeights;
}
