// Operations on YAML source text. They keep every comment, and every byte outside the item that they change.
import { isCollection, isPair, isScalar, parse, Parser, type CST, type Node, type Pair } from 'yaml';
import type { YAMLMap, YAMLSeq } from 'yaml';

/** From a document that was parsed with `keepSourceTokens`. */
export type Collection = YAMLMap | YAMLSeq;

export interface YamlStyle {
  isJson: boolean;
  indentWidth: number;
  indentsLists: boolean;
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function hasItems(value: unknown): value is object {
  return typeof value === 'object' && value !== null && Object.keys(value).length > 0;
}

function listComments(token: unknown): CST.SourceToken[] {
  if (typeof token !== 'object' || token === null) return [];
  const isComment = 'type' in token && token.type === 'comment';
  return isComment ? [token as CST.SourceToken] : Object.values(token).flatMap(listComments);
}

function getItemTokens({ srcToken }: Collection): CST.CollectionItem[] {
  return (srcToken as CST.FlowCollection).items;
}

function findIndicator(tokens: CST.SourceToken[] | undefined, type: CST.SourceToken['type']): number | undefined {
  return tokens?.find((token) => token.type === type)?.offset;
}

function getColonEnd(pair: Pair): number {
  const offset = findIndicator(pair.srcToken?.sep, 'map-value-ind');
  return offset === undefined ? (pair.key as Node).range![1] : offset + 1;
}

function isEmptyScalar(node: unknown): boolean {
  return node === null || (isScalar(node) && node.range![0] === node.range![1]);
}

function getItemStart(collection: Collection, index: number): number {
  const item = collection.items[index];
  const token = getItemTokens(collection)[index];
  const prefix = token?.start.find(({ type }) => ['seq-item-ind', 'explicit-key-ind', 'anchor', 'tag'].includes(type));
  return prefix?.offset ?? ((isPair(item) ? item.key : item) as Node).range![0];
}

/** Each method returns the edited text, and leaves `text` as it is. */
export class YamlSource {
  constructor(
    readonly text: string,
    private readonly style: YamlStyle,
  ) {}

  /** `item` is a list's entry, or for a map an object with one key. */
  insertItem(collection: Collection, index: number, item: unknown, isMapItem: boolean): string {
    const { text } = this;
    const { flow, items, range } = collection;
    const flowItem = isMapItem ? this.formatFlow(item).slice(1, -1).trim() : this.formatFlow(item);
    if (items.length === 0) return this.replaceRange(range![0] + 1, range![0] + 1, flowItem);
    const start = getItemStart(collection, Math.max(index - 1, 0));
    const newline = `\n${' '.repeat(this.getColumn(start))}`;
    const lines = flow ? flowItem : this.formatBlock(isMapItem ? (item as object) : [item]).join(newline);
    const startsLine = this.startsLine(start);
    if (index === 0)
      return this.replaceRange(start, start, lines + (!flow ? newline : startsLine ? `,${newline}` : ', '));
    const end = this.getEnd(items[index - 1]);
    const lineEnd = this.getLineEnd(end);
    if (!flow) return this.replaceRange(lineEnd, lineEnd, newline + lines);
    const tail = /^ *(,?)( +#.*| *)$/.exec(text.slice(end, lineEnd));
    if (!startsLine || !tail) return this.replaceRange(end, end, `, ${lines}`);
    return text.slice(0, end) + (tail[1] ? '' : ',') + tail[0] + newline + lines + tail[1] + text.slice(lineEnd);
  }

  removeItem(collection: Collection, index: number): string {
    const [start, end] = [getItemStart(collection, index), this.getEnd(collection.items[index])];
    const findComma = (itemIndex: number): number | undefined =>
      findIndicator(getItemTokens(collection)[itemIndex]?.start, 'comma');
    const [nextComma, previousComma] = [findComma(index + 1), findComma(index)];
    if (nextComma !== undefined) {
      const spaceCount = /^ *(?![ #])/.exec(this.text.slice(nextComma + 1))?.[0].length ?? 0;
      return this.removeRange(start, nextComma + 1 + spaceCount);
    }
    // The library rejects an unindented comment after a value that has no comma.
    if (previousComma === undefined || this.text.slice(previousComma, start).includes('#'))
      return this.removeRange(start, end);
    if (!this.startsLine(start)) return this.removeRange(previousComma, end);
    return this.withText(this.removeRange(start, end)).removeRange(previousComma, previousComma + 1);
  }

  replaceValue(map: YAMLMap, pair: Pair, value: unknown): string {
    const colonEnd = getColonEnd(pair);
    const node = pair.value as Node;
    const isInline = map.flow || !hasItems(value);
    if (isInline && !isEmptyScalar(node) && (!isCollection(node) || node.flow))
      return this.replaceRange(node.range![0], this.getEnd(node), this.formatFlow(value));
    const valueStart = isCollection(node) && !node.flow ? getItemStart(node, 0) : node?.range![0];
    const start = isEmptyScalar(node) || !this.startsLine(valueStart) ? colonEnd : valueStart;
    const clearedSource = this.withText(this.removeRange(start, this.getEnd(pair)));
    // Comments of the removed range can have moved above the key.
    const keyEnd = start === colonEnd ? clearedSource.text.length - (this.text.length - this.getEnd(pair)) : colonEnd;
    if (isInline) return clearedSource.replaceRange(keyEnd, keyEnd, ` ${this.formatFlow(value)}`);
    const newline = `\n${' '.repeat(this.getColumn((pair.key as Node).range![0]))}`;
    const lineEnd = clearedSource.getLineEnd(keyEnd);
    return clearedSource.replaceRange(lineEnd, lineEnd, newline + this.formatNested(value).join(newline));
  }

  /** Makes the scalar `node` of `list` the value of `key` in a map that also has `otherFields`. */
  wrapScalar(list: YAMLSeq, node: Node, key: string, otherFields: object): string {
    const [start, end] = [node.range![0], this.getEnd(node)];
    const pair = `${this.formatFlow(key)}: ${this.text.slice(start, end)}`;
    if (list.flow) return this.replaceRange(start, end, `{ ${pair}, ${this.formatFlow(otherFields).slice(2)}`);
    const newline = `\n${' '.repeat(this.getColumn(start))}`;
    const lineEnd = this.getLineEnd(end);
    const addedText = newline + this.formatBlock(otherFields).join(newline);
    return this.text.slice(0, start) + pair + this.text.slice(end, lineEnd) + addedText + this.text.slice(lineEnd);
  }

  /** Replaces `root`, which is absent, null or an empty map. */
  replaceRoot(root: Node | null, value: object): string {
    const text = isEmptyScalar(root) ? this.text : this.removeRange(root!.range![0], root!.range![1]);
    return `${text}${/(^|\n)$/.test(text) ? '' : '\n'}${this.formatBlock(value).join('\n')}\n`;
  }

  private withText(text: string): YamlSource {
    return new YamlSource(text, this.style);
  }

  /** The comments within the range move to lines of their own above it. */
  private replaceRange(start: number, end: number, replacement: string): string {
    const { text } = this;
    const lineStart = start - this.getColumn(start);
    const indentation = /^ */.exec(text.slice(lineStart))![0];
    const comments = (text.slice(start, end).includes('#') ? listComments([...new Parser().parse(text)]) : [])
      .filter(({ offset }) => offset >= start && offset < end)
      .map(({ source }) => `${indentation}${source}\n`);
    return text.slice(0, lineStart) + comments.join('') + text.slice(lineStart, start) + replacement + text.slice(end);
  }

  /** Leaves no blank line where the range was alone on its lines. */
  private removeRange(start: number, end: number): string {
    if (!this.startsLine(start)) return this.replaceRange(start, end, '');
    const lineEnd = this.getLineEnd(end);
    const tail = this.text.slice(end, lineEnd).trimStart();
    return tail
      ? this.replaceRange(start, lineEnd - tail.length, '')
      : this.replaceRange(start - this.getColumn(start), lineEnd + 1, '');
  }

  /** Excludes trailing comments and line breaks, which a block collection's own range includes. */
  private getEnd(item: unknown): number {
    if (isPair(item)) return isEmptyScalar(item.value) ? getColonEnd(item) : this.getEnd(item.value);
    if (isCollection(item) && !item.flow) return this.getEnd(item.items.at(-1));
    return this.text.slice(0, (item as Node).range![1]).trimEnd().length;
  }

  private getColumn(offset: number): number {
    return offset - this.text.slice(0, offset).lastIndexOf('\n') - 1;
  }

  private getLineEnd(offset: number): number {
    const index = this.text.indexOf('\n', offset);
    return index < 0 ? this.text.length : index;
  }

  private startsLine(offset: number): boolean {
    return this.text.slice(offset - this.getColumn(offset), offset).trim() === '';
  }

  private formatFlow(value: unknown): string {
    if (Array.isArray(value)) return `[${value.map((item) => this.formatFlow(item)).join(', ')}]`;
    if (isPlainObject(value)) {
      const pairs = Object.entries(value).map(([key, item]) => `${this.formatFlow(key)}: ${this.formatFlow(item)}`);
      return `{ ${pairs.join(', ')} }`;
    }
    const isPlain = typeof value === 'string' && /^[\w~/][\w~/.-]*$/.test(value) && parse(value) === value;
    return isPlain && !this.style.isJson ? value : JSON.stringify(value);
  }

  private formatBlock(value: object): string[] {
    if (Array.isArray(value))
      return value.flatMap((item) =>
        (hasItems(item) ? this.formatBlock(item) : [this.formatFlow(item)]).map(
          (line, index) => (index === 0 ? '- ' : '  ') + line,
        ),
      );
    return Object.entries(value).flatMap(([key, item]) =>
      hasItems(item)
        ? [`${this.formatFlow(key)}:`, ...this.formatNested(item)]
        : [`${this.formatFlow(key)}: ${this.formatFlow(item)}`],
    );
  }

  private formatNested(value: object): string[] {
    const width = Array.isArray(value) && !this.style.indentsLists ? 0 : this.style.indentWidth;
    return this.formatBlock(value).map((line) => ' '.repeat(width) + line);
  }
}
