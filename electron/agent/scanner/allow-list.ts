import { createPathMatcher } from '../../instance/path-patterns.ts';
import type { Config } from '../config/config.ts';
import type { AllowList } from './verdict.ts';

export function createAllowList({ hashes, publishers, paths }: Config['scan']['allow']): AllowList {
  const toLowerCaseSet = (texts: string[]): Set<string> => new Set(texts.map((text) => text.trim().toLowerCase()));
  const [allowedHashes, allowedPublishers, isAllowedPath] = [
    toLowerCaseSet(hashes),
    toLowerCaseSet(publishers),
    createPathMatcher(paths),
  ];
  return ({ hash, signature, indicator }, path) => {
    if (Object.values(hash ?? {}).some((digest: string) => allowedHashes.has(digest)))
      return 'Your settings allow its hash.';
    if (path !== undefined && isAllowedPath(path)) return 'Your settings allow its path.';
    // Indicators override an allowed publisher, because they are the response to a compromised publisher.
    const publisher = signature?.trusted && !indicator ? signature.subject_name! : undefined;
    return publisher && allowedPublishers.has(publisher.toLowerCase())
      ? `Your settings allow its publisher, ${publisher}.`
      : undefined;
  };
}
