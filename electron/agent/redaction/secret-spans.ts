// Collects the spans of a text that hold secrets, and finds where a value ends.
import { isSecretValue, type Confidence } from './secret-names.ts';
import { isDelimiter, type ShellSyntax, type Span, type Word } from './shell-syntax.ts';

export const MASK = '[redacted]';

const VARIABLE = /^(?:\$(?:\{[^}]*\}+|env:\w+|[A-Z_][A-Z\d_]*|[a-z_][A-Za-z_]*\d?|[\d@*])|%\w+%|\{\{.*\}\})$/;
/** A secret's name must not hide a command or a URL. The secrets inside these are found separately. */
const COMMAND_VALUE = /^[\w./~-]+ (?:--?[a-z]|[~.]?\/\w|[^]*(?:\| ?\w|&& |:\/\/))|^\w{2,12}:\/\//;
/** The start of the next field of a connection string, a form or a list of options. */
const NEXT_FIELD = /[;&,][\w .[\]-]{1,40}=(?!=)|[;&]$/y;

export class SecretSpans {
  readonly text: string;
  private readonly spans: Span[] = [];

  constructor(readonly syntax: ShellSyntax) {
    this.text = syntax.text;
  }

  /** Adds the span from `start` to `end`, excluding command substitutions, unless it is a variable reference. */
  add(start: number, end: number): void {
    const value = this.text.slice(start, end);
    if (value === MASK || VARIABLE.test(value)) return;
    const { substitutionEnds } = this.syntax;
    let literalStart = start;
    for (let offset = start; offset < end && substitutionEnds.size > 0; offset++) {
      const substitutionEnd = substitutionEnds.get(offset);
      if (substitutionEnd === undefined) continue;
      if (offset > literalStart) this.spans.push({ start: literalStart, end: offset });
      literalStart = substitutionEnd;
      offset = substitutionEnd - 1;
    }
    if (end > literalStart) this.spans.push({ start: literalStart, end });
  }

  /** Adds a value without its enclosing quotes. If `confidence` is given, paths and keywords are skipped. */
  addValue(start: number, end: number, confidence?: Confidence): void {
    const { text } = this;
    if (text.startsWith("$'", start)) start++;
    const quote = this.syntax.getQuote(start);
    if (quote && end - start >= 2 * quote.length && text.endsWith(quote, end)) {
      start += quote.length;
      end -= quote.length;
    }
    const value = text.slice(start, end);
    if (!COMMAND_VALUE.test(value) && (!confidence || isSecretValue(value, confidence))) this.add(start, end);
  }

  /** Adds `word` from index `skipCount` of its unquoted value. */
  addWord(word: Word, skipCount = 0, confidence?: Confidence): void {
    if (skipCount === 0) return this.addValue(word.start, word.end, confidence);
    let offset = word.start;
    let openQuote: string | undefined;
    for (let remainingCount = skipCount; remainingCount > 0 && offset < word.end;) {
      const quote = word.isArgument ? undefined : this.syntax.getQuote(offset);
      if (quote && quote === (openQuote ?? quote)) {
        openQuote = openQuote ? undefined : quote;
        offset += quote.length;
      } else {
        offset++;
        remainingCount--;
      }
    }
    const isClosed = openQuote !== undefined && this.text.endsWith(openQuote, word.end);
    this.addValue(offset, word.end - (isClosed ? openQuote!.length : 0), confidence);
  }

  /** The end offset of the value at `start`, whose name is at `nameOffset`. */
  findValueEnd(start: number, nameOffset: number): number {
    const { text, syntax } = this;
    const region = syntax.getRegion(nameOffset);
    const { end, isLiteral } = start < region.end ? region : syntax.getRegion(start - 1);
    // In prose or code inside a string, a name that follows white space has a value of one word.
    const spansWords =
      isLiteral &&
      !/\s/.test(
        text
          .slice(Math.max(region.start, nameOffset - 200), nameOffset)
          .split(/[;&,]/)
          .at(-1)!,
      );
    let offset = start;
    while (offset < end) {
      const quote = syntax.getQuote(offset);
      const closingOffset =
        quote && (offset === start || !isLiteral) ? syntax.findClosingQuote(quote, offset, end) : -1;
      NEXT_FIELD.lastIndex = offset;
      if (closingOffset >= 0) {
        offset = closingOffset + quote!.length;
        if (isLiteral || ',}]'.includes(text[offset] ?? ',')) break;
      } else if (syntax.substitutionEnds.has(offset)) offset = syntax.substitutionEnds.get(offset)!;
      else if (NEXT_FIELD.test(text) || (text[offset] === ';' && offset === end - 1)) break;
      else if (isLiteral ? !spansWords && text[offset]! <= ' ' : isDelimiter(text[offset]!)) break;
      else offset += text[offset] === '\\' && !isLiteral ? 2 : 1;
    }
    return Math.min(offset, end);
  }

  /** Returns the text with each run of overlapping spans replaced by `MASK`. */
  applyMasks(): string {
    let [result, copiedOffset] = ['', -1];
    for (const { start, end } of this.spans.sort((first, second) => first.start - second.start)) {
      if (start > copiedOffset) result += this.text.slice(Math.max(copiedOffset, 0), start) + MASK;
      copiedOffset = Math.max(copiedOffset, end);
    }
    return result + this.text.slice(Math.max(copiedOffset, 0));
  }
}
