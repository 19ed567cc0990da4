// YARA-X rejects a whole file if any rule is invalid, so invalid rules are removed before the file is stored.
import { countBelow } from '../../ml/statistics.ts';
import type { PackFile } from '../../protocol/content.ts';
import { UserError } from '../../common/errors.ts';
import { PACK_KINDS } from '../scanner/pack-kinds.ts';
import { createYaraCompiler, readYaraEngine } from '../scanner/yara.ts';
import type { ContentKind, PreparedContent } from './content-kind.ts';

/** Deeper conditions overflow the engine's stack, and leave it unusable. */
const MAX_NESTING = 64;
/** Removing one rule can reveal errors in others. */
const MAX_ROUNDS = 10;

/** The compiler's error recovery restarts at each of these keywords, with an error that quotes the whole line. */
const RECOVERY_KEYWORDS = ['global', 'private', 'rule'];
const MAX_RECOVERY_KEYWORDS_PER_LINE = 100;

const RULE_START = /^[ \t]*(?:(?:private|global)[ \t]+){0,2}rule[ \t]+\w[\w\s:]{0,500}(?:\/\/.*\s*)?\{/m;
const LITERAL = String.raw`"(?:\\.|[^"\\\n])*"?|/(?![/*])(?:\\.|[^/\\\n])*/?`;
const TOKEN = new RegExp(
  String.raw`/\*[^]*?(?:\*/|$)|//.*|(?<pattern>\$\w*\s*=\s*)?(?:${LITERAL})|` +
    String.raw`\b(?<opening>(?:(?:private|global)\s+){0,2}rule\s+\w+|import\b|include\b)|\w+|\S`,
  'g',
);
const UNARY_OPERATORS = ['not', 'defined', '-', '~'];

/** A rule, an import or an include, with all that follows it up to the next. */
interface SourceBlock {
  /** Such as "private rule Name". */
  header: string;
  text: string;
  /** Where it starts in the file. */
  line: number;
  error?: { line: number; cause: string };
}

function isRule(header: string): boolean {
  return header.includes('rule ');
}

function countLineBreaks(text: string): number {
  return text.split('\n').length - 1;
}

function splitBlocks(text: string): SourceBlock[] {
  const blocks: SourceBlock[] = [{ header: '', text: '', line: 1 }];
  /** The depth inside each open bracket. */
  let bracketDepths: number[] = [];
  let [start, unaryOperatorCount, keywordCount, lastKeywordOffset] = [0, 0, 0, 0];
  for (const { 0: token, index, groups } of text.matchAll(TOKEN)) {
    const block = blocks.at(-1)!;
    const getCurrentLine = (): number => block.line + countLineBreaks(text.slice(start, index));
    if (groups!.opening) {
      block.text = text.slice(start, index);
      blocks.push({ header: groups!.opening.replace(/\s+/g, ' '), text: '', line: getCurrentLine() });
      [bracketDepths, start, unaryOperatorCount, keywordCount] = [[], index, 0, 0];
      continue;
    }
    if (groups!.pattern && token.includes('\ufffd'))
      block.error ??= {
        line: getCurrentLine(),
        cause: 'a pattern is not UTF-8 text, so save the file again with that encoding',
      };
    if (RECOVERY_KEYWORDS.includes(token)) {
      [keywordCount, lastKeywordOffset] = [
        text.slice(lastKeywordOffset, index).includes('\n') ? 1 : keywordCount + 1,
        index,
      ];
      if (keywordCount > MAX_RECOVERY_KEYWORDS_PER_LINE)
        block.error ??= {
          line: getCurrentLine(),
          cause: `a line has "${token}" more than ${MAX_RECOVERY_KEYWORDS_PER_LINE} times`,
        };
    }
    const depth = (bracketDepths.at(-1) ?? 0) + unaryOperatorCount;
    if (token === '(') bracketDepths.push(depth + 1);
    if (token === ')') bracketDepths.pop();
    unaryOperatorCount = UNARY_OPERATORS.includes(token) ? unaryOperatorCount + 1 : 0;
    if (depth > MAX_NESTING)
      block.error ??= { line: getCurrentLine(), cause: `it is nested more than ${MAX_NESTING} deep` };
  }
  blocks.at(-1)!.text = text.slice(start);
  return blocks;
}

/** Marks duplicate rule names. For each one, the compiler would read all the source between the two rules. */
function markDuplicateNames(blocks: SourceBlock[]): void {
  const names = new Set<string>();
  for (const block of blocks.filter(({ header, error }) => isRule(header) && !error)) {
    if (names.size === names.add(block.header.split(' ').at(-1)!).size)
      block.error = { line: block.line, cause: 'an earlier rule has its name' };
  }
}

function getCompilerErrors(engine: Buffer, { name, text }: PackFile): string[] {
  const compiler = createYaraCompiler(engine);
  try {
    compiler.addSource(text);
  } catch (error) {
    if (error instanceof RangeError || (error as Error).name === 'RuntimeError')
      throw new UserError(`Nothing was added, because a rule in ${name} is too complex for the YARA engine.`);
  }
  const { errors } = compiler;
  compiler.free();
  return errors;
}

/** Assigns each of `errors` to its block. The blocks were compiled with a line break between them. */
function assignErrors(blocks: SourceBlock[], errors: string[]): void {
  const firstLines = [1];
  for (const { text } of blocks.slice(0, -1)) firstLines.push(firstLines.at(-1)! + countLineBreaks(text) + 1);
  for (const error of errors) {
    const [, cause = error, line = 1, column] = /^error\[\w+\]: (.*)\n\s*--> line:(\d+):(\d+)/.exec(error) ?? [];
    const blockIndex = countBelow(firstLines, Number(line) + 1) - 1;
    const lineOffset = Number(line) - firstLines[blockIndex]!;
    // An unclosed rule is reported at the start of the next one.
    const isInPreviousBlock = blockIndex > 0 && cause === 'syntax error' && lineOffset === 0 && column === '1';
    blocks[blockIndex - Number(isInPreviousBlock)]!.error ??= { line: blocks[blockIndex]!.line + lineOffset, cause };
  }
}

function describeSkippedBlock(
  name: string,
  { header, error }: SourceBlock,
  subject = isRule(header) ? `the ${header}` : 'it',
): string {
  const cause =
    header === 'include' ? 'includes are not followed. Add the folder that holds those files' : error!.cause;
  return `${name}:${error!.line}: ${subject} is left out: ${cause}.`;
}

function prepareFile(engine: Buffer, { name, text }: PackFile): PreparedContent {
  const blocks = splitBlocks(text);
  markDuplicateNames(blocks);
  for (let round = 1; ; round++) {
    const invalidBlocks = blocks.filter(({ error }) => error);
    // Without an invalid global rule, the other rules would match files that it excludes.
    const fatalBlock =
      round > MAX_ROUNDS ? invalidBlocks[0] : invalidBlocks.find(({ header }) => /global .*rule /.test(header));
    if (fatalBlock)
      return { files: [], count: 0, problems: [describeSkippedBlock(name, fatalBlock, 'the whole file')] };
    const validBlocks = blocks.filter(({ error }) => !error);
    // Each error quotes its whole line, so no two rules may share one.
    const file = { name, text: validBlocks.map((block) => block.text).join('\n') };
    const errors = getCompilerErrors(engine, file);
    assignErrors(validBlocks, errors);
    if (errors.length > 0) continue;
    const count = validBlocks.filter(({ header }) => isRule(header)).length;
    return {
      files: count > 0 ? [file] : [],
      count,
      problems: invalidBlocks.map((block) => describeSkippedBlock(name, block)),
    };
  }
}

export const YARA_RULES: ContentKind = {
  name: PACK_KINDS.yara,
  noun: 'YARA rule',
  fileNamePattern: /\.yara?$/i,
  matchesContent: (text) => RULE_START.test(text) && /\bcondition\s*:/.test(text),
  prepareFiles(files) {
    const engine = readYaraEngine();
    const preparedFiles = files.map((file) => prepareFile(engine, file));
    return {
      files: preparedFiles.flatMap((preparedFile) => preparedFile.files),
      count: preparedFiles.reduce((sum, { count }) => sum + count, 0),
      problems: preparedFiles.flatMap(({ problems }) => problems),
    };
  },
};
