// V8 compiles a regular expression to machine code, so for few needles it rejects a field faster than the automaton.
import type { Needle } from './needle-trie.ts';

const MAX_NEEDLES = 512;
/** Only the beginning of each needle is compared, since V8 does not optimise a long expression. */
const MAX_PREFIX_LENGTH = 40;
const MAX_ATOMS = 6000;
/** The two characters beyond ASCII whose lower case holds an ASCII letter. */
const FOLDS_TO_ASCII = /[\u0130\u212a]/;

/** Factored as a trie, so that no prefix is tried twice. A word makes longer words with that prefix redundant. */
function buildAlternation(words: string[][]): string {
  if (words.some(({ length }) => length === 0)) return '';
  const branches = [...new Set(words.map(([firstAtom]) => firstAtom!))].map(
    (firstAtom) =>
      firstAtom + buildAlternation(words.filter((word) => word[0] === firstAtom).map((word) => word.slice(1))),
  );
  return branches.length === 1 ? branches[0]! : `(?:${branches.join('|')})`;
}

function toRegexAtoms({ text, position }: Needle): string[] {
  const atoms = text
    .split('')
    .map((character) => (character > '\x7f' ? '[^\\0-\\x7f]' : character.replace(/\W/, '\\$&')));
  return [
    ...(position === 'whole' || position === 'start' ? ['^'] : []),
    ...atoms,
    ...(position === 'whole' || position === 'end' ? ['$'] : []),
  ];
}

/** Matches every text that contains one of `needles`, with few false positives. Undefined above MAX_NEEDLES. */
export function buildPrefilter(needles: Needle[]): RegExp | undefined {
  if (needles.length > MAX_NEEDLES) return undefined;
  const prefixLength = Math.min(MAX_PREFIX_LENGTH, MAX_ATOMS / needles.length);
  return new RegExp(
    `${buildAlternation(needles.map((needle) => toRegexAtoms(needle).slice(0, prefixLength)))}|${FOLDS_TO_ASCII.source}`,
    'i',
  );
}
