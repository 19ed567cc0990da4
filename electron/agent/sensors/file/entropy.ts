// Distinguishes encrypted data from documents, which have low entropy or begin with a format signature.

export const SAMPLE_BYTES = 4096;
const MIN_BYTES = 32;
/** Random bytes give about 1. Text gives over 5, and Base64 gives 4. */
const MAX_COINCIDENCE_INDEX = 1.5;
/** Compressed formats, as Latin-1: archives and office files, pictures, sound and video, fonts and packed objects. */
const SIGNATURES = [
  'PK\x03\x04', '%PDF', '\xd0\xcf\x11\xe0', '\x1f\x8b\x08', 'BZh', '\xfd7zXZ', '7z\xbc\xaf', 'Rar!', '\x28\xb5\x2f\xfd', '\x04\x22\x4d\x18',
  '\x5d\x00\x00', '\x1f\x9d\x90', 'LZIP', 'MSCF', 'mozLz4', '\xff\xd8\xff', '\x89PNG', 'GIF8', 'RIFF', 'II*\x00', 'MM\x00*', '8BPS', 'ID3', '\xff\xfb',
  '\xff\xf3', 'OggS', 'fLaC', '\x1a\x45\xdf\xa3', 'wOF', 'PACK', '\x78\x01', '\x78\x9c', '\x78\xda', '\x00GITCRYPT',
]; // prettier-ignore

/**
 * `sample` is the beginning of a file. The measure is its index of coincidence, relative to that of random bytes.
 * That corresponds to collision entropy, which unlike Shannon entropy is not biased on a short file.
 */
export function hasHighEntropy(sample: Buffer): boolean {
  const length = Math.min(sample.length, SAMPLE_BYTES);
  if (length < MIN_BYTES) return false;
  const expectedPairCount = (length * (length - 1)) / 2 / 256;
  const maxPairCount = MAX_COINCIDENCE_INDEX * expectedPairCount + 3 * Math.sqrt(expectedPairCount);
  const counts = new Uint16Array(256);
  for (let index = 0, equalPairCount = 0; index < length; index++)
    if ((equalPairCount += counts[sample[index]!]!++) > maxPairCount) return false;
  const header = sample.toString('latin1', 0, 12);
  return !header.startsWith('ftyp', 4) && !SIGNATURES.some((signature) => header.startsWith(signature));
}
