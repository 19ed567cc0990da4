// A single pass that lets most command lines skip the parser.
import { memoizeFunction } from '../../common/bounded-map.ts';
import { PROGRAM_RULES } from './program-rules.ts';
import { classifyName, NAME_KEYWORDS } from './secret-names.ts';
import { mayBeToken } from './token-formats.ts';

const MIN_TOKEN_LENGTH = 20;
const MIN_TRANSITION_RATE = 0.17;
/** The length of a BitLocker recovery key. */
const RECOVERY_KEY_LENGTH = 55;
const FILTER_MASK = 0x7fff;
const LOWERCASE_CLASS = 1;
const UPPERCASE_CLASS = 2;
const DIGIT_CLASS = 3;
/** Class 4 is "_", "+" and "-". */
const SLASH_CLASS = 5;
const NAME_FLAG = 1;
const MARKER_FLAG = 2;
/** Program flags: run the parser always, or only if the command has piped input. */
const [PARSE_ALWAYS, PARSE_WITH_INPUT] = [1, 2];

/** Patterns, other than secret names, that a finder requires. */
const MARKERS = [
  ' -u .{1,200} -[pw]',
  ' --user.{1,200} -[pw]',
  '<<<',
  'open -u ',
  ...String.raw`pass(?<!bypass) secret webhook stdin eyJ[\w-]{10,99}\.eyJ identified login\( hooks\. hc-ping hmac= appid= ghp_ gho_ ghu_ ghs_ ghr_ npm_ glpat- xox akia asia kubeadm rtmp digest sonar\. base64`.split(
    ' ',
  ),
];
const MARKER_PATTERN = new RegExp(MARKERS.join('|'), 'i');
/** The password of a URL, a password hash, and tokens that begin with digits. */
const PUNCTUATION_PATTERN =
  /[A-Za-z\d][!#]|:[^\s@]{1,300}@|\$(?:\d[a-z]?|g?y|apr1|argon2|pbkdf2)\\?[$i-]|\d{6}(?::|-\d{6}-)/;
const PRINTED_INPUT = /(?:echo|printf|yes|output) [^|]{1,999}\||["'] ?\||<<</i;

const CHARACTER_CLASSES = Uint8Array.from(
  { length: 256 },
  (_, code) =>
    [/[a-z]/, /[A-Z]/, /\d/, /[_+-]/, /\//].findIndex((pattern) => pattern.test(String.fromCharCode(code))) + 1,
);

function updateHash(hash: number, code: number): number {
  return Math.imul(hash ^ (code | 0x20), 0x1000193) >> 1;
}

/** The last three characters, at five bits each, which ignores their case. */
function updateTrigram(trigram: number, code: number): number {
  return ((trigram << 5) | (code & 31)) & 0x7fff;
}

const KEYWORD_TRIGRAMS = new Uint8Array(FILTER_MASK + 1);
for (const [flag, keywords] of [
  [NAME_FLAG, NAME_KEYWORDS],
  [MARKER_FLAG, MARKERS],
] as const) {
  for (const keyword of keywords) {
    const prefix = /^[\w <-]{2,3}/.exec(keyword)![0];
    const trigram = Buffer.from(prefix).reduce(updateTrigram, 0);
    // A keyword of two letters can follow any character.
    for (let code = 0; code < (prefix.length === 2 ? 32 : 1); code++) KEYWORD_TRIGRAMS[(code << 10) | trigram]! |= flag;
  }
}

const hasSecretName = memoizeFunction((word) => word.split('/').some((name) => classifyName(name) !== undefined));

const PROGRAM_FLAGS = new Map<number, number>();
const PROGRAM_FILTER = new Uint8Array(FILTER_MASK + 1);
for (const { programs, options, attachedOptions, pairOptions, operands, wordPattern } of PROGRAM_RULES) {
  const flag = (options ?? attachedOptions ?? pairOptions ?? operands ?? wordPattern) ? PARSE_ALWAYS : PARSE_WITH_INPUT;
  for (const program of programs.split(' ')) {
    const hash = Buffer.from(program).reduce(updateHash, 0);
    PROGRAM_FLAGS.set(hash, (PROGRAM_FLAGS.get(hash) ?? 0) | flag);
    PROGRAM_FILTER[hash & FILTER_MASK] = 1;
  }
}

/** By `8 * previous class + class`: 1 for a change that is rare in words, as in `isRandom`. */
const TRANSITIONS = Uint8Array.from({ length: 64 }, (_, index) => {
  const classes = [index >> 3, index & 7];
  const [previousClass, currentClass] = classes;
  return Number(
    classes.every((value) => value >= LOWERCASE_CLASS && value <= DIGIT_CLASS) &&
      previousClass !== currentClass &&
      !(previousClass === UPPERCASE_CLASS && currentClass === LOWERCASE_CLASS),
  );
});
/** By class: a slash starts a new program name. */
const HASH_MASKS = Int32Array.from({ length: 8 }, (_, index) => (index === SLASH_CLASS ? 0 : -1));
const SHARED_BUFFER = Buffer.alloc(4096);

/** Which finders `text` needs: all, those for a program's arguments, or none. The loop avoids branches inside words. */
export function selectFinders(text: string): 'all' | 'positional' | undefined {
  const bytes = text.length < SHARED_BUFFER.length ? SHARED_BUFFER : Buffer.alloc(text.length + 1);
  const length = bytes.write(text, 0, text.length, 'latin1');
  bytes[length] = 0;
  const classes = CHARACTER_CLASSES;
  const trigrams = KEYWORD_TRIGRAMS;
  const transitions = TRANSITIONS;
  const hashMasks = HASH_MASKS;
  const programFilter = PROGRAM_FILTER;
  let hash = 0;
  let programFlags = 0;
  let trigram = 0;
  let wordFlags = 0;
  let hasMarker = false;
  let hasPunctuation = false;
  let tokenStart = 0;
  let transitionCount = 0;
  let previousClass = 0;
  for (let index = 0; index <= length; index++) {
    const code = bytes[index]!;
    const currentClass = classes[code]!;
    trigram = updateTrigram(trigram, code);
    wordFlags |= trigrams[trigram]!;
    if (currentClass !== 0) {
      hash = updateHash(hash, code) & hashMasks[currentClass]!;
      transitionCount += transitions[8 * previousClass + currentClass]!;
    } else {
      // A name before a backslash is a directory, and one before a colon is a URL's scheme.
      if (programFilter[hash & FILTER_MASK] !== 0 && code !== 0x5c && code !== 0x3a)
        programFlags |= PROGRAM_FLAGS.get(hash) ?? 0;
      const tokenLength = index - tokenStart;
      if (
        tokenLength >= MIN_TOKEN_LENGTH &&
        transitionCount >= MIN_TRANSITION_RATE * tokenLength &&
        mayBeToken(text, tokenStart, index)
      )
        return 'all';
      if (wordFlags !== 0) {
        const isDirectory = code === 0x5c && bytes[index + 1] !== 0x22;
        if (wordFlags & NAME_FLAG && !isDirectory && hasSecretName(text.slice(tokenStart, index))) return 'all';
        hasMarker ||= (wordFlags & MARKER_FLAG) !== 0;
        wordFlags = 0;
      }
      // "@", "!", "#" and "$", and ":" after a long number.
      hasPunctuation ||=
        code === 0x40 ||
        code === 0x21 ||
        code === 0x23 ||
        code === 0x24 ||
        (code === 0x3a && previousClass === DIGIT_CLASS) ||
        tokenLength === RECOVERY_KEY_LENGTH;
      hash = transitionCount = 0;
      tokenStart = index + 1;
    }
    previousClass = currentClass;
  }
  if ((hasMarker && MARKER_PATTERN.test(text)) || (hasPunctuation && PUNCTUATION_PATTERN.test(text))) return 'all';
  return programFlags & PARSE_ALWAYS || (programFlags && PRINTED_INPUT.test(text)) ? 'positional' : undefined;
}
