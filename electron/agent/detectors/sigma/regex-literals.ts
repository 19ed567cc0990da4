import type { CharacterSet, RegexNode } from './regex-syntax.ts';

const MAX_ALTERNATIVES = 16;

/** Returns the set's characters in lower case. ASCII only, because other case mappings depend on context. */
function listCharacters({ ranges, negated }: CharacterSet): string[] | undefined {
  if (negated || ranges.length > 4 || ranges.some(([low, high]) => low !== high || low > 127)) return undefined;
  return [...new Set(ranges.map(([code]) => String.fromCharCode(code).toLowerCase()))];
}

function concatenatePairs(prefixes: string[] | undefined, suffixes: string[] | undefined): string[] | undefined {
  if (!prefixes || !suffixes || prefixes.length * suffixes.length > MAX_ALTERNATIVES) return undefined;
  return prefixes.flatMap((prefix) => suffixes.map((suffix) => prefix + suffix));
}

/** Returns every string that `node` matches, or undefined if there are too many. */
function enumerateMatches(node: RegexNode): string[] | undefined {
  if (node.is === 'set') return listCharacters(node);
  if (node.is === 'assertion') return [''];
  if (node.is === 'repeat') return node.min === 1 && node.max === 1 ? enumerateMatches(node.of) : undefined;
  const childMatches = node.of.map(enumerateMatches);
  if (node.is === 'sequence') return childMatches.reduce(concatenatePairs, ['']);
  return childMatches.every((part) => part !== undefined) ? childMatches.flat() : undefined;
}

/** Returns lists of lower-case literals. Every match of `node` contains at least one literal of each list. */
export function findRequiredLiterals(node: RegexNode): string[][] {
  if (node.is === 'assertion') return [];
  if (node.is === 'set') return [listCharacters(node)].filter((texts) => texts !== undefined);
  if (node.is === 'repeat') return node.min > 0 ? findRequiredLiterals(node.of) : [];
  if (node.is === 'choice') {
    const getMinLength = (texts: string[]): number => Math.min(...texts.map(({ length }) => length));
    const bestLiterals = node.of.map(
      (branch) => findRequiredLiterals(branch).toSorted((a, b) => getMinLength(b) - getMinLength(a))[0],
    );
    return bestLiterals.every((texts) => texts !== undefined) ? [bestLiterals.flat()] : [];
  }
  const lists: string[][] = [];
  let run = [''];
  for (const part of node.of) {
    const texts = enumerateMatches(part);
    const extendedRun = concatenatePairs(run, texts);
    if (!extendedRun) lists.push(run, ...(texts ? [] : findRequiredLiterals(part)));
    run = extendedRun ?? texts ?? [''];
  }
  return [...lists, run].filter((texts) => !texts.includes(''));
}
