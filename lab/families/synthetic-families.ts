// Synthetic families, generated in memory from benign executables by patching, padding, resizing and packing.
import { readFileSync, statSync } from 'node:fs';
import { deflateRawSync } from 'node:zlib';
import { createByteImage } from '../../electron/ml/byte-image.ts';
import { pickRandom, sampleItems, type Random } from '../../electron/ml/random.ts';
import type { BenignFile } from '../pe/benign-corpus.ts';

const FAMILY_COUNT = 2400;
const MEMBERS_PER_FAMILY = 6;
const FILE_SIZE_RANGE = { minBytes: 12 * 1024, maxBytes: 1536 * 1024 };
const SMALL_FILE_BYTES = 48 * 1024;
const HEADER_BYTES = 1024;

/** The byte images of one family. */
export type Family = Uint8Array[];

type Mutation = (bytes: Buffer, otherFile: Buffer, random: Random) => Buffer;

const pickIntegerBelow = (limit: number, random: Random): number => Math.floor(random() * limit);
/** Returns a random length, biased towards 0, of at most `maxFraction` of `bytes`. */
const pickLength = (bytes: Buffer, maxFraction: number, random: Random): number =>
  pickIntegerBelow(maxFraction * bytes.length * random(), random);

function createRandomBytes(length: number, random: Random): Buffer {
  return Buffer.from(new Uint32Array(length >> 2).map(() => random() * 2 ** 32).buffer);
}

function createFiller(length: number, otherFile: Buffer, random: Random): Buffer {
  const choice = random();
  if (choice < 0.2) return Buffer.alloc(length);
  return choice < 0.55
    ? createRandomBytes(length, random)
    : Buffer.alloc(length, otherFile.subarray(pickIntegerBelow(otherFile.length, random)));
}

function spliceBytes(bytes: Buffer, offset: number, removedLength: number, insertedBytes: Buffer): Buffer {
  return Buffer.concat([bytes.subarray(0, offset), insertedBytes, bytes.subarray(offset + removedLength)]);
}

/** Keeps a stub, and compresses or encrypts what follows it. */
function packBytes(bytes: Buffer, random: Random): Buffer {
  const [start, end] = [HEADER_BYTES + pickLength(bytes, 0.4, random), bytes.length - pickLength(bytes, 0.3, random)];
  const body = bytes.subarray(start, end);
  const packedBody = random() < 0.4 ? deflateRawSync(body, { level: 1 }) : createRandomBytes(body.length, random);
  // Weak custom ciphers produce a non-uniform byte distribution.
  const [isWeakCipher, mask, zeroThreshold] = [
    random() < 0.3,
    255 - pickIntegerBelow(256, random) * random(),
    pickIntegerBelow(100, random),
  ];
  for (let offset = 1; isWeakCipher && offset < packedBody.length; offset++)
    packedBody[offset - 1] = packedBody[offset]! < zeroThreshold ? 0 : packedBody[offset - 1]! & mask;
  return spliceBytes(bytes, start, body.length, packedBody);
}

const MUTATIONS: Mutation[] = [
  function patchBytes(bytes, otherFile, random) {
    const length = pickLength(bytes, 0.4, random);
    return spliceBytes(
      bytes,
      pickIntegerBelow(bytes.length - length, random),
      length,
      createFiller(length, otherFile, random),
    );
  },
  function padBytes(bytes, otherFile, random) {
    return Buffer.concat([bytes, createFiller(pickLength(bytes, 1.5, random), otherFile, random)]);
  },
  function replaceResources(bytes, otherFile, random) {
    const prefix = bytes.subarray(0, bytes.length - pickLength(bytes, 0.5, random));
    return Buffer.concat([prefix, otherFile.subarray(-1 - pickLength(bytes, 0.5, random))]);
  },
  function resizeSegments(bytes, _, random) {
    const segments = Array.from({ length: 8 }, (_, segmentIndex) =>
      bytes.subarray((segmentIndex * bytes.length) >> 3, ((segmentIndex + 1) * bytes.length) >> 3),
    );
    return Buffer.concat(
      segments.map((segment) =>
        Buffer.alloc(segment.length + pickLength(segment, 1, random) - pickLength(segment, 0.8, random), segment),
      ),
    );
  },
];

/** Returns a copy of `bytes` with `count` distinct mutations. */
export function applyMutations(bytes: Buffer, count: number, readOtherFile: () => Buffer, random: Random): Buffer {
  return sampleItems(MUTATIONS, count, random).reduce(
    (copy, mutation) => mutation(copy, readOtherFile(), random),
    bytes,
  );
}

/** Half of the files are sampled uniformly by publisher, so that Wine and .NET do not dominate. */
export function generateFamilies(files: BenignFile[], random: Random): Family[] {
  const eligibleFiles = files.filter(
    ({ path }) => statSync(path).size >= FILE_SIZE_RANGE.minBytes && statSync(path).size <= FILE_SIZE_RANGE.maxBytes,
  );
  const filesByPublisher = [...new Set(eligibleFiles.map(({ publisher }) => publisher))].map((name) =>
    eligibleFiles.filter(({ publisher }) => publisher === name),
  );
  const readRandomFile = (): Buffer =>
    readFileSync(pickRandom(random() < 0.5 ? eligibleFiles : pickRandom(filesByPublisher, random), random).path);
  return Array.from({ length: FAMILY_COUNT }, () => {
    const source = readRandomFile();
    // Malware is mostly larger than the libraries that make up most of the corpus.
    const unpackedBytes = source.length < SMALL_FILE_BYTES ? Buffer.concat([source, readRandomFile()]) : source;
    const baseBytes = random() < 0.6 ? packBytes(unpackedBytes, random) : unpackedBytes;
    return Array.from({ length: MEMBERS_PER_FAMILY }, () => {
      const memberBytes = random() < 0.15 ? packBytes(unpackedBytes, random) : baseBytes;
      return createByteImage(applyMutations(memberBytes, pickIntegerBelow(3, random), readRandomFile, random));
    });
  });
}
