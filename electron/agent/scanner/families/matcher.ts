// Finds the enrolled family most similar to a file. This module and TensorFlow.js load only if a family is installed.
import { encode } from 'fast-png';
import calibration from '../../../../resources/models/families.json';
import { IMAGE_SIDE } from '../../../ml/byte-image.ts';
import type { SiameseNetwork } from '../../../ml/siamese.ts';
import { estimateTextSimilarity } from '../../../ml/text-sketch.ts';
import { startWasmBackend } from '../../../ml/wasm-backend.ts';
import type { PackFile } from '../../../protocol/content.ts';
import type { FamilyMatch } from '../../../protocol/family.ts';
import { WEIGHT, type FileAnalysis, type Signal } from '../file-analysis.ts';
import {
  computeFingerprint,
  MIN_SAMPLE_BYTES,
  readCommonText,
  unpackFingerprint,
  type Fingerprint,
} from './fingerprint.ts';
import {
  MIN_SHARED_TEXT,
  computeSimilarity,
  MATCH_SIMILARITY,
  NEAR_COPY_SIMILARITY,
  readNetwork,
  computeSimilarityMeasures,
} from './similarity.ts';
import { parseSamples, type FamilySample } from './family-sample.ts';

function encodePng(data: Uint8Array): string {
  return Buffer.from(encode({ width: IMAGE_SIDE, height: IMAGE_SIDE, channels: 1, data })).toString('base64');
}

/** Benign programs can share most of their libraries with a sample, so only a near copy is a finding by itself. */
function toSignal({ name, likeness: similarity }: FamilyMatch): Signal {
  return similarity >= NEAR_COPY_SIMILARITY
    ? { weight: WEIGHT.strong, reason: `It is the same, or nearly, as a sample of the family ${name}.` }
    : { weight: WEIGHT.weak, reason: `It resembles a sample of the family ${name}.` };
}

export class FamilyMatcher {
  private samples: { sample: FamilySample; fingerprint: Fingerprint }[] = [];

  private constructor(
    private readonly network: SiameseNetwork,
    private readonly commonText: Uint8Array,
  ) {}

  /** Reads all model files now, because they may be unreadable after the scanner drops privileges. */
  static async start(): Promise<FamilyMatcher> {
    await startWasmBackend();
    return new FamilyMatcher(readNetwork(), readCommonText());
  }

  loadSamples(files: PackFile[]): this {
    const samples = files.flatMap(({ text }) => parseSamples(text));
    this.samples = samples.map((sample) => ({ sample, fingerprint: unpackFingerprint(sample) }));
    return this;
  }

  matchFamily(bytes: Uint8Array, { format, hash }: FileAnalysis): { family: FamilyMatch; signal: Signal } | undefined {
    const candidates = this.samples.filter(({ sample }) => sample.format === format);
    if (candidates.length === 0 || bytes.length < MIN_SAMPLE_BYTES) return undefined;
    const fileFingerprint = computeFingerprint(bytes, this.commonText);
    const [bestMatch] = candidates
      .filter(({ fingerprint }) => estimateTextSimilarity(fileFingerprint.text, fingerprint.text) >= MIN_SHARED_TEXT)
      .map((candidate) => ({
        ...candidate,
        likeness:
          candidate.sample.sha256 === hash?.sha256
            ? 1
            : computeSimilarity(
                calibration,
                computeSimilarityMeasures(this.network, fileFingerprint, candidate.fingerprint),
              ),
      }))
      .sort((a, b) => b.likeness - a.likeness);
    if (!bestMatch || bestMatch.likeness < MATCH_SIMILARITY) return undefined;
    const family = {
      name: bestMatch.sample.name,
      likeness: Number(Math.min(1, bestMatch.likeness).toFixed(2)),
      sample_sha256: bestMatch.sample.sha256,
      image: encodePng(fileFingerprint.image),
      sample_image: encodePng(bestMatch.fingerprint.image),
    };
    return { family, signal: toSignal(family) };
  }
}
