import { hash } from 'node:crypto';
import * as tf from '@tensorflow/tfjs-core';
import * as fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import {
  analyzeSample,
  computeFingerprint,
  readCommonText,
} from '../../../electron/agent/scanner/families/fingerprint.ts';
import { parseSamples } from '../../../electron/agent/scanner/families/family-sample.ts';
import { computeAverageHash, createByteImage, IMAGE_PIXELS, IMAGE_SIDE } from '../../../electron/ml/byte-image.ts';
import { createSeededRandom } from '../../../electron/ml/random.ts';
import { compareEmbeddings, embedImages, SiameseNetwork, unpackWeights } from '../../../electron/ml/siamese.ts';
import { estimateTextSimilarity, computeTextSketch } from '../../../electron/ml/text-sketch.ts';
import { isTlsh, computeTlsh, computeTlshDistance } from '../../../electron/ml/tlsh.ts';
import { startWasmBackend } from '../../../electron/ml/wasm-backend.ts';
import { createInitialWeights } from '../../../lab/families/training.ts';
import { createSyntheticExecutable } from '../../support/synthetic-executable.ts';
import { createNoise } from '../../support/samples.ts';

const NO_COMMON_TEXT = new Uint8Array(2 ** 20);
const getImageRow = (image: Uint8Array, row: number) => [...image.subarray(row * IMAGE_SIDE, (row + 1) * IMAGE_SIDE)];

describe('the byte image', () => {
  test('keeps the aspect, and is centred on black', () => {
    // 128 by 400 bytes becomes 34 by 105 pixels.
    const image = createByteImage(Buffer.alloc(128 * 400, 200));
    expect(getImageRow(image, 0)).toEqual([...Array(35).fill(0), ...Array(34).fill(200), ...Array(36).fill(0)]);
    expect(getImageRow(image, 104)).toEqual(getImageRow(image, 0));
  });

  test('has the start of the file at its top, as its average hash has', () => {
    const image = createByteImage(Buffer.concat([Buffer.alloc(32_768, 255), Buffer.alloc(32_768)]));
    expect([getImageRow(image, 10)[50], getImageRow(image, 95)[50]]).toEqual([255, 0]);
    expect([...computeAverageHash(image)]).toEqual([...Array(32).fill(1), ...Array(32).fill(0)]);
  });

  test('can be made of any bytes', async () => {
    const sizeProperty = fc.property(fc.nat(70_000), (length) => {
      expect(createByteImage(createNoise(70_000).subarray(0, length))).toHaveLength(IMAGE_PIXELS);
    });
    await fc.assert(sizeProperty, { seed: 1, numRuns: 40 });
  });
});

test("TLSH's distances are those of Trend Micro's tool, less the point for the checksum", () => {
  const [originalDigest, variantDigest, unrelatedDigest] = [
    createSyntheticExecutable(1),
    createSyntheticExecutable(1, { release: 1 }),
    createSyntheticExecutable(2),
  ].map(computeTlsh);
  expect(
    [originalDigest, variantDigest, unrelatedDigest].map((digest) => computeTlshDistance(originalDigest, digest)),
  ).toEqual([0, 17, 209]);
});

describe('the text sketch', () => {
  test('estimates the share of text in common', () => {
    const computeVariantSketch = (newText: number) =>
      computeTextSketch(createSyntheticExecutable(1, { release: 1, newText }), NO_COMMON_TEXT);
    expect(estimateTextSimilarity(computeVariantSketch(0), computeVariantSketch(0.5))).toBeCloseTo(1 / 3, 1);
    expect(estimateTextSimilarity(computeVariantSketch(0), computeVariantSketch(1))).toBeLessThan(0.02);
  });

  test("leaves out a runtime's text", () => {
    const text = Buffer.from('This program cannot be run in DOS mode');
    expect(computeTextSketch(text, readCommonText())).toEqual(computeTextSketch(Buffer.alloc(0), NO_COMMON_TEXT));
    expect(computeTextSketch(text, NO_COMMON_TEXT)).not.toEqual(computeTextSketch(Buffer.alloc(0), NO_COMMON_TEXT));
  });
});

describe('the Siamese network', () => {
  beforeAll(startWasmBackend);

  test('compares a pair as training does', () => {
    const values = createInitialWeights(createSeededRandom(1));
    const images = [1, 2].map((seed) => createByteImage(createSyntheticExecutable(seed)));
    const weights = unpackWeights(values);
    const [, trainingScore] = tf.tidy(() => compareEmbeddings(weights, embedImages(weights, images)).dataSync());
    expect(new SiameseNetwork(values).compareImages(images[0], images[1])).toBeCloseTo(trainingScore, 4);
  });
});

describe('an enrolled sample', () => {
  const bytes = createSyntheticExecutable(1);
  const content = { bytes, size: bytes.length, hash: { sha256: hash('sha256', bytes) } };
  const familySample = { picket_family: 1, name: 'Kin', ...analyzeSample(content, 'one', readCommonText()).sample! };

  test('is made as in every earlier release, or stored families would stop matching', () => {
    expect(hash('sha256', readCommonText())).toBe('8be51a329511bd93297729f1d9f421ee94bdd7f59b5a37342c59e22469a18638');
    expect(hash('sha256', JSON.stringify(familySample))).toBe(
      '669202ecbf6a7186cc9db011224f58ab4df0d7f31c6b67f41bdcede21c90fc9e',
    );
  });

  test('is not changed by padding', () => {
    const computePaddedFingerprint = (length: number) => ({
      ...computeFingerprint(Buffer.concat([bytes, Buffer.alloc(length, 0x90)]), NO_COMMON_TEXT),
    });
    expect(computePaddedFingerprint(3_000_000)).toEqual(computePaddedFingerprint(0));
  });

  test('is read back, and any corruption is reported with its line', async () => {
    expect(parseSamples(`\n${JSON.stringify(familySample)}\n`)).toEqual([familySample]);
    expect(() => parseSamples(JSON.stringify({ ...familySample, picket_family: 2 }))).toThrow(
      'line 1 is from a newer Picket',
    );
    const mutation = fc.tuple(
      fc.constantFrom('picket_family', 'sha256', 'format', 'image', 'tlsh', 'text'),
      fc.jsonValue({ maxDepth: 1 }),
    );
    await fc.assert(
      fc.property(mutation, ([field, value]) => {
        fc.pre(value !== familySample[field]);
        expect(() => parseSamples(`\n${JSON.stringify({ ...familySample, [field]: value })}`)).toThrow(/^line 2 /);
      }),
      { seed: 1 },
    );
  });
});

test('every digest is a TLSH, and one with a value out of range is not', async () => {
  await fc.assert(
    fc.property(fc.uint8Array({ minLength: 5, maxLength: 5000, size: 'max' }), (bytes) => {
      const digest = computeTlsh(bytes);
      expect([digest, digest.with(1, 16), digest.with(3, 4)].map(isTlsh)).toEqual([true, false, false]);
    }),
    { seed: 1 },
  );
});
