// Parses the YAML of settings and rules, in time and memory linear in the length of the text.
import {
  Composer,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
  visit,
  type CST,
  type Document,
} from 'yaml';
import { formatInteger } from '../../common/text.ts';

const MAX_NESTING = 64;
/** The `yaml` package traverses the whole document for each alias. */
const MAX_ALIASES = 1000;

/** The library's own check for repeated keys takes a minute on a map of 60,000. */
export const YAML_OPTIONS = { merge: true, uniqueKeys: false, logLevel: 'error' } as const;

export interface YamlError {
  message: string;
  offset: number;
}

export interface YamlFile {
  documents: Document.Parsed[];
  /** Set if parsing stopped at a limit. `documents` is then empty. */
  limitError?: YamlError;
  getLineNumber(offset: number): number;
}

/** Disables stack traces: `yaml` creates an Error per syntax error, and a file can have one per character. */
function composeDocuments(tokens: CST.Token[], length: number): Document.Parsed[] {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return [...new Composer(YAML_OPTIONS).compose(tokens, true, length)];
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

export function readYaml(text: string): YamlFile {
  const lineCounter = new LineCounter();
  lineCounter.addNewLine(0);
  const getLineNumber = (offset: number): number => lineCounter.linePos(offset).line;
  const parser = new Parser(lineCounter.addNewLine);
  const tokens: CST.Token[] = [];
  for (const lexeme of new Lexer().lex(text)) {
    tokens.push(...parser.next(lexeme));
    if (parser.stack.length <= MAX_NESTING + 2) continue;
    return {
      documents: [],
      getLineNumber,
      limitError: { message: `The document is nested more than ${MAX_NESTING} deep`, offset: parser.offset - 1 },
    };
  }
  tokens.push(...parser.end());
  return { documents: composeDocuments(tokens, text.length), getLineNumber };
}

/** Detects the no-break spaces in text pasted from a web page, which the messages of `yaml` do not mention. */
export function describeYamlError({ message, offset }: YamlError, text: string): string {
  return getLineText(text, offset).includes('\u00a0')
    ? 'The line has a no-break space (U+00A0) instead of a space'
    : message;
}

export function getLineText(text: string, offset: number): string {
  return text.slice(text.slice(0, offset).lastIndexOf('\n') + 1, text.indexOf('\n', offset) >>> 0);
}

export function findYamlError(document: Document.Parsed): YamlError | undefined {
  const [error] = document.errors;
  if (error) return { message: error.message, offset: error.pos[0] };
  let yamlError: YamlError | undefined;
  let aliasCount = 0;
  visit(document, {
    Map(_, { items }) {
      const keys = new Set<unknown>();
      const key = items
        .map((pair) => pair.key)
        .filter(isScalar)
        .find(({ value }) => keys.size === keys.add(value).size);
      if (key) yamlError ??= { message: `The key "${key.source}" is there twice`, offset: key.range![0] };
    },
    Alias(_, { range }) {
      if (++aliasCount > MAX_ALIASES)
        yamlError ??= {
          message: `The document has more than ${formatInteger(MAX_ALIASES)} aliases`,
          offset: range![0],
        };
    },
  });
  return yamlError;
}

/** The source offset of the deepest existing node along `path`. */
export function findNodeOffset(document: Document.Parsed, path: PropertyKey[]): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range[0] ?? document.range[0];
  for (const segment of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === segment) : undefined;
    node = isSeq(node) ? node.items[segment as number] : pair?.value;
    const locatedNode = pair?.key ?? node;
    if (isNode(locatedNode)) offset = locatedNode.range![0];
  }
  return offset;
}
