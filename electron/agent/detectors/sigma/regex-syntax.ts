// The part of PCRE that Sigma allows, all of which can be matched without backtracking.
import { RuleError } from './rule.ts';

const MAX_SOURCE_LENGTH = 8192;
const MAX_NESTING = 32;
const MAX_STATES = 8192;

/** Inclusive ranges of UTF-16 units. */
export type Ranges = [low: number, high: number][];
export type Assertion = 'text-start' | 'text-end' | 'line-start' | 'line-end' | 'boundary' | 'no-boundary';

export interface CharacterSet {
  is: 'set';
  ranges: Ranges;
  negated: boolean;
  ignoreCase: boolean;
}

export type RegexNode =
  | CharacterSet
  | { is: 'assertion'; kind: Assertion }
  | { is: 'sequence' | 'choice'; of: RegexNode[] }
  | { is: 'repeat'; of: RegexNode; min: number; max: number };

export const WORD_RANGES: Ranges = [[48, 57], [65, 90], [95, 95], [97, 122]]; // prettier-ignore
const SHORTHAND_CLASSES: Record<string, Ranges> = { d: [[48, 57]], w: WORD_RANGES, s: [[9, 13], [32, 32]] }; // prettier-ignore
const CONTROL_ESCAPES: Record<string, number> = { a: 7, b: 8, t: 9, n: 10, v: 11, f: 12, r: 13, e: 27, 0: 0 };
const ESCAPED_ASSERTIONS: Record<string, Assertion> = {
  b: 'boundary',
  B: 'no-boundary',
  A: 'text-start',
  z: 'text-end',
  Z: 'text-end',
};

function toSingletonRange(code: number): Ranges {
  return [[code, code]];
}

function complementRanges(ranges: Ranges): Ranges {
  return [...ranges, [0x10000] as const].map(([low], index) => [(ranges[index - 1]?.[1] ?? -1) + 1, low - 1]);
}

function countStates(node: RegexNode): number {
  if (node.is === 'set' || node.is === 'assertion') return 1;
  if (node.is !== 'repeat') return node.of.reduce((sum, part) => sum + countStates(part), 1);
  return (countStates(node.of) + 1) * (node.max === Infinity ? node.min + 1 : node.max);
}

class Parser {
  private position = 0;

  constructor(
    private readonly source: string,
    private flags: string,
  ) {}

  parsePattern(): RegexNode {
    const node = this.parseAlternation(0);
    if (this.position < this.source.length) this.throwSyntaxError('has a ")" with no "("');
    // Infinity times 0 repetitions is NaN, which the negated comparison also rejects.
    if (!(countStates(node) <= MAX_STATES)) this.throwSyntaxError(`repeats too much: more than ${MAX_STATES} states`);
    return node;
  }

  private throwSyntaxError(problem: string): never {
    throw new RuleError(`regular expression ${problem}`);
  }

  /** `pattern` is sticky. */
  private consumePattern(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.position;
    const match = pattern.exec(this.source);
    this.position += match?.[0].length ?? 0;
    return match;
  }

  private parseAlternation(depth: number): RegexNode {
    if (depth > MAX_NESTING) this.throwSyntaxError(`is nested more than ${MAX_NESTING} deep`);
    const branches: RegexNode[] = [];
    do {
      const terms: RegexNode[] = [];
      while (!this.consumePattern(/(?=[|)]|$)/y)) {
        const flags = this.consumePattern(/\(\?(?=[ims-])([ims]*)(?:-([ims]+))?\)/y);
        if (flags) this.changeFlags(flags);
        else terms.push(this.parseQuantifier(this.parseAtom(depth)));
      }
      branches.push({ is: 'sequence', of: terms });
    } while (this.consumePattern(/\|/y));
    return branches.length === 1 ? branches[0]! : { is: 'choice', of: branches };
  }

  private changeFlags([, enabledFlags = '', disabledFlags = '']: RegExpExecArray): void {
    this.flags = (this.flags + enabledFlags).replace(/./g, (flag) => (disabledFlags.includes(flag) ? '' : flag));
  }

  /** A lazy repeat matches the same texts as a greedy one. */
  private parseQuantifier(operand: RegexNode): RegexNode {
    const [match, operator, minText, comma, maxText] = this.consumePattern(/(?:([*+?])|\{(\d+)(,(\d+)?)?\})\??/y) ?? [];
    if (!match) return operand;
    const min = operator ? Number(operator === '+') : Number(minText);
    const max = operator === '?' ? 1 : operator || comma === ',' ? Infinity : Number(maxText ?? minText);
    if (max < min) this.throwSyntaxError(`has quantifier ${match}, whose maximum is below its minimum`);
    return { is: 'repeat', of: operand, min, max };
  }

  private parseAtom(depth: number): RegexNode {
    if (this.consumePattern(/\(/y)) return this.parseGroup(depth);
    if (this.consumePattern(/\[/y)) return this.parseCharacterClass();
    if (this.consumePattern(/[*+?]/y))
      this.throwSyntaxError(`has a quantifier with no operand at offset ${this.position - 1}`);
    if (this.consumePattern(/\./y))
      return this.createCharacterSet(this.flags.includes('s') ? [] : toSingletonRange(10), true);
    const [anchor, escapeLetter] = this.consumePattern(/[$^]|\\([bBAzZ])/y) ?? [];
    if (!anchor) return this.createCharacterSet(this.parseCharacter(), false);
    const scope = this.flags.includes('m') ? 'line' : 'text';
    return {
      is: 'assertion',
      kind: escapeLetter ? ESCAPED_ASSERTIONS[escapeLetter]! : `${scope}-${anchor === '^' ? 'start' : 'end'}`,
    };
  }

  private parseGroup(depth: number): RegexNode {
    const outerFlags = this.flags;
    const groupPrefix = this.consumePattern(/\?([ims]*)(?:-([ims]+))?:|\?P?<\w+>/y);
    if (groupPrefix) this.changeFlags(groupPrefix);
    else if (this.consumePattern(/\?/y))
      this.throwSyntaxError('has a look-around or another "(?" group, which Sigma does not allow');
    const innerNode = this.parseAlternation(depth + 1);
    if (!this.consumePattern(/\)/y)) this.throwSyntaxError('has a "(" that is not closed');
    this.flags = outerFlags;
    return innerNode;
  }

  private parseCharacterClass(): RegexNode {
    const isNegated = this.consumePattern(/\^/y) !== null;
    const ranges: Ranges = [];
    do {
      if (this.position >= this.source.length) this.throwSyntaxError('has a "[" that is not closed');
      if (this.consumePattern(/\[:\w+:\]/y)) this.throwSyntaxError('has a POSIX class, which Sigma does not allow');
      const first = this.parseCharacter();
      const [low, high] = first[0]!;
      const isRange = first.length === 1 && low === high && this.consumePattern(/-(?!\]|\\[dws]|$)/iy);
      const last = isRange ? this.parseCharacter()[0]![0] : high;
      if (last < low) this.throwSyntaxError(`has a character range out of order before offset ${this.position}`);
      ranges.push([low, last], ...first.slice(1));
    } while (!this.consumePattern(/\]/y));
    return this.createCharacterSet(ranges, isNegated);
  }

  private parseCharacter(): Ranges {
    const hex = this.consumePattern(/\\(?:x([\da-fA-F]{2})|x\{([\da-fA-F]{1,4})\}|u([\da-fA-F]{4}))/y);
    if (hex) return toSingletonRange(parseInt(hex[1] ?? hex[2] ?? hex[3]!, 16));
    const [, backslash, character] = this.consumePattern(/(\\)?([^])?/y)!;
    if (character === undefined) this.throwSyntaxError('ends in a backslash');
    if (!backslash || !/[a-z\d]/i.test(character)) return toSingletonRange(character.charCodeAt(0));
    if (character in CONTROL_ESCAPES) return toSingletonRange(CONTROL_ESCAPES[character]!);
    const ranges = SHORTHAND_CLASSES[character.toLowerCase()];
    if (!ranges) this.throwSyntaxError(`has \\${character}, which Sigma does not allow`);
    return character in SHORTHAND_CLASSES ? ranges : complementRanges(ranges);
  }

  private createCharacterSet(ranges: Ranges, isNegated: boolean): CharacterSet {
    return { is: 'set', ranges, negated: isNegated, ignoreCase: this.flags.includes('i') };
  }
}

export function parseRegex(source: string, flags: string): RegexNode {
  if (source.length > MAX_SOURCE_LENGTH)
    throw new RuleError(`pattern length ${source.length} exceeds ${MAX_SOURCE_LENGTH} characters`);
  return new Parser(source, flags).parsePattern();
}
