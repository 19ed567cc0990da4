// Finds secrets by their position among a program's arguments, or on its standard input.
import { PROGRAM_RULES, type ProgramRule } from './program-rules.ts';
import type { SecretSpans } from './secret-spans.ts';
import type { Command, Word } from './shell-syntax.ts';

const OPTION = /^(?:-|\/[A-Za-z?]+(?::|$))/;
/** The word after one of these is a name, even if a program has the same one. */
const NAME_OPTION = /^(?:-(?:i?name|i?path|user|group)|which|man|e?grep|pgrep|install)$/;
const FIND_PRIMARY = /^-(?:print[0f]?|prune|perm|path)$/;
const STDIN_OPTION = /^--?(?:[\w-]*(?:pass|token|secret|key)[\w-]*-stdin|stdin-?pass\w*|with-token|pass\w*-on-stdin)$/;
const PRINT_COMMAND = /^(?:echo|printf|yes|write-output)$/i;
const PRINT_OPTION = /^(?:-[neE]+|(?:%s|\\n|:)+|y|yes|YES|\d)$/;
const EXPRESSION_PREFIX = /^(?:|=|-c|-command|.*(?:powershell|pwsh).*)$/i;
/** Excludes /etc/passwd, where an appended line is evidence. */
const SECRET_FILE = /(?:pass(?!wd$)|secret|token|credential|[._-]key$)[^/\\]{0,40}$|\/secrets\/[^/]+$/i;

function compileWords(words: string, flags = ''): RegExp {
  return new RegExp(`^(?:${words.replaceAll(' ', '|')})$`, flags);
}

/** Matches the option at the start of a word, with the "=" or ":" before an attached value. */
function compileOptions(options: string): RegExp {
  const alternatives = options.split(' ').map((option) => {
    if (option.startsWith('/')) return `(?i:[/-]${option.slice(1)})(?:[:=]|$)`;
    // A short option can end a cluster, as in "curl -su".
    return option.length === 2 ? `-[sSLkfvriqjx]{1,5}${option[1]}$|${option}=?` : `${option}(?:=|$)`;
  });
  return new RegExp(`^(?:${alternatives.join('|')})`);
}

interface CompiledRule extends Pick<ProgramRule, 'programs' | 'wordPattern' | 'wrapsCommand'> {
  subcommands?: RegExp;
  options?: RegExp;
  separator?: string;
  attachedOptions?: RegExp;
  operands: (string | RegExp)[][];
  stdin?: true | RegExp;
}

function compileRule({
  subcommands,
  options,
  attachedOptions,
  pairOptions,
  operands = [],
  stdin,
  ...rule
}: ProgramRule): CompiledRule {
  return {
    ...rule,
    subcommands: subcommands ? compileWords(subcommands) : undefined,
    options: (options ?? pairOptions) ? compileOptions(options ?? pairOptions![0]) : undefined,
    separator: options ? undefined : pairOptions?.[1],
    attachedOptions: attachedOptions ? new RegExp(`^(?:${attachedOptions.replaceAll(' ', '|')})(?=.)`) : undefined,
    operands: operands.map((pattern) =>
      pattern.split(' ').map((token) => (/^(?:[*?^]|\.{3})$/.test(token) ? token : compileWords(token, 'i'))),
    ),
    stdin: typeof stdin === 'string' ? compileWords(stdin) : stdin,
  };
}

let rulesByProgram: Map<string, CompiledRule[]> | undefined;

function getRules(word: string): CompiledRule[] | undefined {
  if (!rulesByProgram) {
    rulesByProgram = new Map();
    for (const rule of PROGRAM_RULES.map(compileRule))
      for (const program of rule.programs.split(' '))
        rulesByProgram.set(program, [...(rulesByProgram.get(program) ?? []), rule]);
  }
  const name = word.slice(Math.max(word.lastIndexOf('/'), word.lastIndexOf('\\')) + 1).toLowerCase();
  return rulesByProgram.get(name.replace(/\.(?:exe|cmd|bat|com|vbs|py|pl|sh)$/, ''));
}

function findInOptions(spans: SecretSpans, rule: CompiledRule, words: Word[]): void {
  for (let index = 0; index < words.length; index++) {
    let word: Word | undefined = words[index]!;
    if (FIND_PRIMARY.test(word.value)) continue;
    const [start, end] = rule.wordPattern?.exec(word.value)?.indices![1] ?? [];
    if (start !== undefined)
      spans.addWord(
        { ...word, end: word.end - (word.value.length - end!) - countClosingQuotes(spans, word, end!) },
        start,
      );
    const attachedLength = rule.attachedOptions?.exec(word.value)?.[0].length;
    if (attachedLength) spans.addWord(word, attachedLength);

    let skipCount = rule.options?.exec(word.value)?.[0].length;
    if (skipCount === undefined) continue;
    if (skipCount === word.value.length) [word, skipCount] = [words[++index], 0];
    if (!word) return;
    // The option was given without its value, so that the program prompts for it.
    if (skipCount === 0 && /^(?:--?[a-z-]+|\/[a-z]+|\*)$/i.test(word.value)) continue;
    const separatorIndex = rule.separator ? word.value.indexOf(rule.separator, skipCount) : skipCount - 1;
    // With an empty password, the user's name is an API key.
    if (rule.separator === ':' && word.value.endsWith(':') && separatorIndex === word.value.length - 1)
      spans.addWord({ ...word, end: spans.text.lastIndexOf(':', word.end - 1) }, skipCount, 'possible');
    else if (!rule.separator || separatorIndex >= 0) spans.addWord(word, separatorIndex + 1);
  }
}

/** Returns 1 if `word` has a closing quote and its secret ends at `valueEnd`, before the end of its value. */
function countClosingQuotes({ text }: SecretSpans, word: Word, valueEnd: number): number {
  return Number(valueEnd < word.value.length && text[word.end - 1] !== word.value.at(-1));
}

function findInOperands(spans: SecretSpans, pattern: (string | RegExp)[], words: Word[]): void {
  const [firstToken] = pattern;
  const operands = words.filter(
    ({ value }) => !OPTION.test(value) || (firstToken instanceof RegExp && firstToken.test(value)),
  );
  const isAnchored = firstToken === '^' || firstToken === '...';
  const tokens = firstToken === '^' ? pattern.slice(1) : pattern;
  for (let start = 0; start < (isAnchored ? 1 : operands.length); start++) {
    let index = start;
    for (const token of tokens) {
      const operand = operands[index];
      if (!operand || (token instanceof RegExp && !token.test(operand.value))) break;
      // "name=value" is classified by its name.
      if (token === '?' && !/^[a-z_]+=./.test(operand.value)) spans.addWord(operand, 0, 'certain');
      index = token === '...' ? operands.length - 1 : index + 1;
    }
  }
}

/** Returns the words that `echo` or a PowerShell string expression writes to standard output. */
function getPrintedWords({ syntax }: SecretSpans, { words }: Command): Word[] {
  const printCommandIndex = words.findIndex(({ value }) => PRINT_COMMAND.test(value));
  if (printCommandIndex >= 0)
    return words.slice(printCommandIndex + 1).filter(({ value }) => !PRINT_OPTION.test(value));
  const lastWord = words.at(-1);
  return lastWord && syntax.getQuote(lastWord.start) && EXPRESSION_PREFIX.test(words.at(-2)?.value ?? '')
    ? [lastWord]
    : [];
}

function findInStreams(spans: SecretSpans, command: Command, readsSecret: boolean): void {
  const { words, inputs = [], hereString, outputFile } = command;
  const isEncoder = words.length === 1 && words[0]!.value === 'base64';
  const keepsUser = isEncoder || words.some(({ value }) => value.endsWith('chpasswd'));
  if (readsSecret || isEncoder) {
    for (const word of hereString ? [hereString] : inputs.flatMap((input) => getPrintedWords(spans, input)))
      if (readsSecret || /^[\w.@-]+:[^\s/]+$/.test(word.value))
        spans.addWord(word, keepsUser ? word.value.indexOf(':') + 1 : 0);
  }
  if (!outputFile || !SECRET_FILE.test(outputFile.value)) return;
  for (const word of getPrintedWords(spans, command))
    if (!/\s|=[^=]|:\/\//.test(word.value)) spans.addWord(word, word.value.lastIndexOf(':') + 1);
}

/** In any program, `-p` after a user's name is a password unless its value is a port, a path or a plain word. */
function findAfterUser(spans: SecretSpans, words: Word[]): void {
  const userIndex = words.findIndex(({ value }) => /^(?:-[uU]|--?user(?:name)?)$/.test(value));
  for (let index = userIndex + 2; userIndex >= 0 && index < words.length - 1; index++) {
    const word = words[index + 1]!;
    if (/^-(?:[pPw]|pw)$/.test(words[index]!.value) && /^(?!-)(?=.*[A-Z!@#])[^/:=]{6,}$/.test(word.value))
      spans.addWord(word, 0, 'possible');
  }
}

/** A program is recognised at any index, so wrappers such as `sudo`, `docker exec` and cron's fields need no rule. */
export function findPositionalSecrets(spans: SecretSpans, command: Command): void {
  const { words } = command;
  const appliedRules = new Set<CompiledRule>();
  let readsSecret = words.some(({ value }) => STDIN_OPTION.test(value));
  for (const [index, word] of words.entries()) {
    for (const rule of getRules(word.value) ?? []) {
      if (appliedRules.has(rule) || NAME_OPTION.test(words[index - 1]?.value ?? '')) continue;
      appliedRules.add(rule);
      const { subcommands, stdin } = rule;
      let args = words.slice(index + 1);
      if (rule.wrapsCommand) {
        const commandIndex = args.findIndex(
          ({ value }, argumentIndex) =>
            !value.startsWith('-') && !/^-[pPufdg]$/.test(args[argumentIndex - 1]?.value ?? ''),
        );
        if (commandIndex >= 0) args = args.slice(0, commandIndex);
      }
      if (subcommands && !args.some(({ value }) => subcommands.test(value))) continue;
      findInOptions(spans, rule, args);
      for (const pattern of rule.operands) findInOperands(spans, pattern, args);
      // A path such as /etc/passwd is a file unless it is in a directory of programs.
      const isProgram = !word.value.includes('/') || word.value.includes('bin/');
      readsSecret ||= stdin === true ? isProgram : stdin !== undefined && args.some(({ value }) => stdin.test(value));
    }
  }
  findAfterUser(spans, words);
  findInStreams(spans, command, readsSecret);
}
