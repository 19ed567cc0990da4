// A small two-class network in TensorFlow.js, with the gradients that attacks and SHAP values need.
// The backward pass is written out, because tfjs-core's build for Node has no automatic one.
import * as tf from '@tensorflow/tfjs-core';
import type { Row } from './matrix.ts';
import { pickRandom, type Random } from './random.ts';

const HIDDEN_LAYER_SIZES = [64, 32];
const BATCH_SIZE = 128;
const LEARNING_RATE = 0.004;

/** The log-odds that a row is abnormal, and how they change with each feature. */
export interface GradientResult {
  logOdds: number;
  gradient: Row;
}

export interface Differentiable {
  computeGradients(rows: Row[]): GradientResult[];
}

export interface Example {
  row: Row;
  /** From 0, normal, to 1. */
  target: number;
}

export class Perceptron implements Differentiable {
  private readonly layers: { kernel: tf.Variable; bias: tf.Variable }[];

  /** For features that run from 0 to 1. */
  constructor(
    private readonly featureCount: number,
    private readonly random: Random,
  ) {
    this.layers = [...HIDDEN_LAYER_SIZES, 1].map((unitCount, layer) => {
      const inputCount = HIDDEN_LAYER_SIZES[layer - 1] ?? featureCount;
      const values = Float32Array.from(
        { length: inputCount * unitCount },
        () => (2 * random() - 1) * Math.sqrt(6 / inputCount),
      );
      return tf.tidy(() => ({
        kernel: tf.variable(tf.tensor(values, [inputCount, unitCount])),
        bias: tf.variable(tf.zeros([unitCount])),
      }));
    });
  }

  /** Each batch draws evenly from the `groups`. */
  fit(groups: Example[][], stepCount: number): this {
    const adam = tf.train.adam(LEARNING_RATE);
    for (let step = 0; step < stepCount; step++) {
      const batch = Array.from({ length: BATCH_SIZE }, (_, index) =>
        pickRandom(groups[index % groups.length]!, this.random),
      );
      tf.tidy(() => {
        const outputs = this.forward(batch.map(({ row }) => row));
        const residual = tf.sub(tf.sigmoid(outputs.at(-1)!), tf.tensor2d(batch.map(({ target }) => [target])));
        const layerGradients = this.backward(outputs, tf.div(residual, BATCH_SIZE));
        adam.applyGradients(
          this.layers.flatMap(({ kernel, bias }, layer) => [
            { name: kernel.name, tensor: tf.matMul(tf.transpose(outputs[layer]!), layerGradients[layer + 1]!) },
            { name: bias.name, tensor: tf.sum(layerGradients[layer + 1]!, 0) },
          ]),
        );
      });
    }
    adam.dispose();
    return this;
  }

  predictLogOdds(row: Row): number {
    return tf.tidy(() => this.forward([row]).at(-1)!.dataSync()[0]!);
  }

  computeGradients(rows: Row[]): GradientResult[] {
    if (rows.length === 0) return [];
    const [logOdds, gradients] = tf.tidy(() => {
      const outputs = this.forward(rows);
      // 2 is the derivative of the input scaling, 2x - 1.
      const [inputGradient] = this.backward(outputs, tf.fill([rows.length, 1], 2));
      return [outputs.at(-1)!.dataSync(), inputGradient!.dataSync()];
    });
    const { featureCount } = this;
    return rows.map((_, row): GradientResult => ({
      logOdds: logOdds[row]!,
      gradient: gradients.subarray(row * featureCount, (row + 1) * featureCount),
    }));
  }

  /** Returns the input, scaled to between -1 and 1, followed by each layer's output. */
  private forward(rows: Row[]): tf.Tensor[] {
    const values = new Float32Array(rows.length * this.featureCount);
    rows.forEach((row, index) => values.set(row, index * this.featureCount));
    const outputs = [tf.sub(tf.mul(tf.tensor(values, [rows.length, this.featureCount]), 2), 1)];
    for (const [layer, { kernel, bias }] of this.layers.entries()) {
      const preActivations = tf.add(tf.matMul(outputs[layer]!, kernel), bias);
      outputs.push(layer < HIDDEN_LAYER_SIZES.length ? tf.relu(preActivations) : preActivations);
    }
    return outputs;
  }

  /** The derivative at the input, and at each layer's sums. */
  private backward(outputs: tf.Tensor[], outputGradient: tf.Tensor): tf.Tensor[] {
    return this.layers.reduceRight(
      (laterGradients, { kernel }, layer) => {
        const gradient = tf.matMul(laterGradients[0]!, tf.transpose(kernel));
        return [layer > 0 ? tf.mul(gradient, tf.step(outputs[layer]!)) : gradient, ...laterGradients];
      },
      [outputGradient],
    );
  }
}
