// Splits a command line into commands and words by the quoting rules that sh, cmd and PowerShell share.

const MAX_DEPTH = 6;
const OPERATORS = ';|&<>()\n';
const SCRIPT_OPTION = /^(?:-[a-z]{0,3}c|\/[ck]|--?command|eval|iex)$/i;
const SCRIPT_RUNNER = /(?:^|\/)(?:ssh|watch|tmux|screen|parallel|alias|trap)$/;
const SCRIPT_SYNTAX = /;\s|\s\||\|\s|&&|\s&|\$\(|`.*`|\n/;
const PLAIN_CHARACTERS = /[\w./:=,@%+*~{}-]+/y;
const COMPOUND_SYNTAX = /[\s;|&`]|\$\(/;

export interface Span {
  start: number;
  end: number;
}

/** An argument, a quoted string or a script. In a `isLiteral` region, white space and operators are data. */
export interface Region extends Span {
  isLiteral: boolean;
}

export interface Word extends Span {
  /** Without quotes. */
  value: string;
  /** Set on an element of argv, which no shell will parse again. */
  isArgument?: true;
}

export interface Command {
  words: Word[];
  /** The commands whose output is piped into this one. */
  inputs?: Command[];
  /** The target of its first redirection of output. */
  outputFile?: Word;
  hereString?: Word;
}

export function isQuote(character: string | undefined): boolean {
  return character === '"' || character === "'";
}

export function isDelimiter(character: string): boolean {
  return character <= ' ' || OPERATORS.includes(character);
}

/** Each character is read at most once per nesting level, and `MAX_DEPTH` bounds the levels. */
export class ShellSyntax {
  readonly commands: Command[] = [];
  /** The end offset of each command substitution, by its start offset. */
  readonly substitutionEnds = new Map<number, number>();
  private readonly regions: Region[] = [];
  /** By offset, and filled at the first call of `getRegion`. */
  private regionIndexes: Uint32Array | undefined;

  /** `text` must be `args` joined by spaces, if `args` is given. */
  constructor(
    readonly text: string,
    args?: string[],
  ) {
    this.addRegion(0, text.length, false);
    if (args) this.parseArguments(args);
    else this.parseScript(0, text.length, 0);
  }

  /** The innermost region that contains `offset`. */
  getRegion(offset: number): Region {
    if (!this.regionIndexes) {
      this.regionIndexes = new Uint32Array(this.text.length);
      for (const [index, { start, end }] of this.regions.entries()) this.regionIndexes.fill(index, start, end);
    }
    return this.regions[this.regionIndexes[offset] ?? 0]!;
  }

  /** The quote at `offset`, which has a backslash in a string that is nested in another. */
  getQuote(offset: number): string | undefined {
    const { text } = this;
    if (isQuote(text[offset])) return text[offset];
    return text[offset] === '\\' && text[offset + 1] === '"' ? '\\"' : undefined;
  }

  /** Returns -1 if the `quote` at `offset` is not closed before `end`. */
  findClosingQuote(quote: string, offset: number, end: number): number {
    for (let index = offset + quote.length; index < end; index++) {
      const character = this.text[index];
      if (character === quote[0] && this.text.startsWith(quote, index)) return index;
      if (quote === '"' && character === '\\' && this.text[index + 1] === '"') index++;
      else if (quote === '"' && character === '$') index = (this.substitutionEnds.get(index) ?? index + 1) - 1;
    }
    return -1;
  }

  private addRegion(start: number, end: number, isLiteral: boolean): void {
    this.regions.push({ start, end, isLiteral });
  }

  private parseArguments(args: string[]): void {
    let command: Command = { words: [] };
    let start = 0;
    this.commands.push(command);
    let hasRunner = false;
    for (const value of args) {
      const { words } = command;
      const end = start + value.length;
      // A process that rewrites its title has its whole command line in argv[0].
      const isScript = hasRunner || words.length === 0 || SCRIPT_OPTION.test(words.at(-1)!.value);
      this.parseString(start, end, isScript, 0);
      hasRunner ||= SCRIPT_RUNNER.test(value);
      // ssh and eval join their arguments into a script.
      if (value === '|') this.commands.push((command = { words: [], inputs: [command] }));
      else words.push({ start, end, value, isArgument: true });
      start = end + 1;
    }
  }

  /** Any string may hold commands, so it is parsed even if it is literal. */
  private parseString(start: number, end: number, isScript: boolean, depth: number): void {
    const content = this.text.slice(start, end);
    const isCompound = COMPOUND_SYNTAX.test(content);
    this.addRegion(start, end, !isCompound || !(isScript || SCRIPT_SYNTAX.test(content)));
    if (isCompound) this.parseScript(start, end, depth + 1);
  }

  /** Returns the end offset of the command substitution that starts at `offset`, if there is one. */
  private parseSubstitution(offset: number, end: number, depth: number): number | undefined {
    const { text } = this;
    const isBacktick = text[offset] === '`';
    if (!isBacktick && !text.startsWith('$(', offset)) return undefined;
    const start = offset + (isBacktick ? 1 : 2);
    let closingOffset = start;
    for (let level = 1; closingOffset < end; closingOffset++) {
      if (isBacktick ? text[closingOffset] === '`' : text[closingOffset] === ')' && --level === 0) break;
      if (text[closingOffset] === '(') level++;
    }
    if (isBacktick && closingOffset === end) return undefined;
    this.addRegion(start, closingOffset, false);
    this.parseScript(start, closingOffset, depth + 1);
    this.substitutionEnds.set(offset, Math.min(closingOffset + 1, end));
    return Math.min(closingOffset + 1, end);
  }

  private parseScript(start: number, end: number, depth: number): void {
    if (depth > MAX_DEPTH) return;
    const { text } = this;
    const unclosedQuotes = new Set<string>();
    let command: Command = { words: [] };
    let subshell: Command[] = [];
    let hasRunner = false;
    let redirection: 'hereString' | 'outputFile' | undefined;
    this.commands.push(command);
    for (let offset = start; offset < end;) {
      const character = text[offset]!;
      if (character === ' ') offset++;
      else if (character === '<' && text.startsWith('<<<', offset)) {
        redirection = 'hereString';
        offset += 3;
      } else if (isDelimiter(character)) {
        if (character === '>') redirection = 'outputFile';
        else if (';|&()\n'.includes(character)) {
          const isPipe = character === '|' && text[offset + 1] !== '|' && text[offset - 1] !== '|';
          if (command.words.length > 0) {
            subshell.push(command);
            this.commands.push((command = { words: [], inputs: isPipe ? [command] : undefined }));
          } else if (isPipe) command.inputs = subshell;
          if (isPipe || character === '(') subshell = [];
          hasRunner = false;
          redirection = undefined;
        }
        offset++;
      } else {
        const isScript = hasRunner || SCRIPT_OPTION.test(command.words.at(-1)?.value ?? '');
        const word = this.parseWord(offset, end, depth, isScript, unclosedQuotes);
        if (redirection) command[redirection] ??= word;
        else command.words.push(word);
        hasRunner ||= SCRIPT_RUNNER.test(word.value);
        redirection = undefined;
        offset = word.end;
      }
    }
  }

  private parseWord(start: number, end: number, depth: number, isScript: boolean, unclosedQuotes: Set<string>): Word {
    const { text } = this;
    let value = '';
    let copiedOffset = start;
    let offset = start;
    while (offset < end && !isDelimiter(text[offset]!)) {
      PLAIN_CHARACTERS.lastIndex = offset;
      if (PLAIN_CHARACTERS.test(text)) {
        offset = Math.min(PLAIN_CHARACTERS.lastIndex, end);
        continue;
      }
      const quote = this.getQuote(offset);
      const closingOffset = quote && !unclosedQuotes.has(quote) ? this.findClosingQuote(quote, offset, end) : -1;
      if (quote && closingOffset >= 0) {
        value += text.slice(copiedOffset, offset) + text.slice(offset + quote.length, closingOffset);
        this.parseString(offset + quote.length, closingOffset, isScript, depth);
        copiedOffset = offset = closingOffset + quote.length;
      } else if (quote) {
        unclosedQuotes.add(quote);
        offset += quote.length;
      } else if (text[offset] === '\\' && offset + 1 < end && isDelimiter(text[offset + 1]!)) offset += 2;
      else offset = this.parseSubstitution(offset, end, depth) ?? offset + 1;
    }
    return { start, end: offset, value: value + text.slice(copiedOffset, offset) };
  }
}
