// Malware families that a user has enrolled from single samples.

export const MAX_FAMILY_NAME_LENGTH = 64;

/** The enrolled family that a file resembles. */
export interface FamilyMatch {
  name: string;
  /** Similarity, from 0.5 (the match threshold) to 1. It is not a probability. */
  likeness: number;
  /** Digest of the most similar enrolled sample. */
  sample_sha256: string;
  /** The byte images of the file and of that sample, as PNG in base64. */
  image: string;
  sample_image: string;
}

/** A line of `picket family list --json`, and what `add` and `import` print. */
export interface FamilySummary {
  name: string;
  /** Each sample's SHA-256. */
  samples: string[];
}
