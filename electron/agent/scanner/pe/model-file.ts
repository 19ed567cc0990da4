// A JSON header line, then each forest's arrays, little-endian and 4-byte aligned, so that they load without copying.
import type { Ensemble } from '../../../ml/tree-learners.ts';
import { UserError } from '../../../common/errors.ts';
import { PE_FEATURE_NAMES } from './features.ts';
import { isValidModel, type PeModel } from './model.ts';

export const STACK_FILE = ['resources', 'models', 'pe-stack.bin'];
/** Content packs hold text, so there the file is this line and then base64. */
export const STACK_MAGIC = 'Picket header model\n';
const MAX_NODES = 0xffff;

type EnsembleShape = [boosted: boolean, treeCount: number, nodeCount: number];

interface Header extends Pick<PeModel, 'thresholds'> {
  features: readonly string[];
  base: EnsembleShape[][];
  meta: EnsembleShape;
  guard?: { models: EnsembleShape[]; threshold: number };
}

const alignLength = (length: number): number => (length + 3) & ~3;

export function encodeModel({ thresholds, stack: { base, meta }, guard }: PeModel): Buffer {
  const getShape = ({ boosted, forest }: Ensemble): EnsembleShape => {
    if (forest.left.length > MAX_NODES)
      throw new Error(`A forest has ${forest.left.length} nodes; the model file allows at most ${MAX_NODES}.`);
    return [boosted, forest.roots.length, forest.left.length];
  };
  const header: Header = {
    features: PE_FEATURE_NAMES,
    thresholds,
    base: base.map((models) => models.map(getShape)),
    meta: getShape(meta),
    guard: guard && { ...guard, models: guard.models.map(getShape) },
  };
  const arrays = [...base.flat(), meta, ...(guard?.models ?? [])].flatMap(({ forest }) => [
    Uint16Array.from(forest.roots),
    Int8Array.from(forest.column),
    Float32Array.from(forest.value),
    Uint16Array.from(forest.left),
  ]);
  const chunks = [Buffer.from(`${JSON.stringify(header)}\n`), ...arrays.map(({ buffer }) => Buffer.from(buffer))];
  return Buffer.concat(chunks.map((chunk) => Buffer.concat([chunk], alignLength(chunk.length))));
}

export function decodeModel(bytes: Buffer): PeModel {
  const headerLength = bytes.indexOf('\n') + 1;
  const { features, thresholds, base, meta, guard } = JSON.parse(bytes.toString('utf8', 0, headerLength)) as Header;
  if (features.join() !== PE_FEATURE_NAMES.join())
    throw new UserError('incompatible header model: trained on the features of another version of Picket');

  let offset = alignLength(headerLength);
  const consumeBytes = (length: number): number => {
    const start = offset;
    if ((offset += alignLength(length)) > bytes.length)
      throw new UserError(`truncated header model: expected at least ${offset} bytes, found ${bytes.length}`);
    return bytes.byteOffset + start;
  };
  const loadEnsemble = ([boosted, treeCount, nodeCount]: EnsembleShape): Ensemble => ({
    boosted,
    forest: {
      roots: new Uint16Array(bytes.buffer, consumeBytes(2 * treeCount), treeCount),
      column: new Int8Array(bytes.buffer, consumeBytes(nodeCount), nodeCount),
      value: new Float32Array(bytes.buffer, consumeBytes(4 * nodeCount), nodeCount),
      left: new Uint16Array(bytes.buffer, consumeBytes(2 * nodeCount), nodeCount),
    },
  });
  return {
    thresholds,
    stack: { base: base.map((models) => models.map(loadEnsemble)), meta: loadEnsemble(meta) },
    guard: guard && { ...guard, models: guard.models.map(loadEnsemble) },
  };
}

export function encodeModelText(model: PeModel): string {
  return `${STACK_MAGIC}${encodeModel(model).toString('base64')}\n`;
}

/** Validates a model file that a user adds. Throws a UserError if it is invalid. */
export function checkModelText(text: string): void {
  try {
    if (isValidModel(decodeModelText(text))) return;
  } catch (error) {
    if (error instanceof UserError) throw error;
  }
  throw new UserError('corrupt header model: invalid JSON header, trees or thresholds');
}

export function decodeModelText(text: string): PeModel {
  return decodeModel(Buffer.from(text.slice(STACK_MAGIC.length), 'base64'));
}
