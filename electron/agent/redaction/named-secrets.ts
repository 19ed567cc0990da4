// Finds secrets by the name before them: assignments, headers, fields, options, URLs and SQL.
import { classifyName } from './secret-names.ts';
import type { SecretSpans } from './secret-spans.ts';
import type { Command, Region } from './shell-syntax.ts';

const ASSIGNMENT =
  /(?<![\w.-])([\w.-]{2,120})((?:\\?["'])?\]?)([ \t]{0,40})(:=|=>|=(?![=~])|:(?!\/\/|:))([ \t]{0,40})/g;
const AUTH_SCHEME =
  /(?:basic|bearer|token|apikey|api-key|negotiate|ntlm|digest|oauth|ssws|splunk|bot|key|[\w-]{2,20}(?= [\w+/=.~:-]{6,}["']?(?:$|["']))) +/iy;
const SETTING =
  /^[ \t#;]*([\w.-]{2,60})[ \t]+(?![=:\s[]|requi|suffi|optional|include|substack)("[^"]*"|'[^']*'|\S+?);?[ \t]*$/d;
const SHELL_REMAINDER = /[|`]|\$\(|&&|;\s*\S|\s[-/~$]|:\/\//;

/** The last participating group of each is the secret. Every repetition is bounded or ends the match. */
const CONTEXT_PATTERNS = [
  // The password of a URL may contain "/" and "@", but a port followed by a path is not a password.
  /\/\/[^\s/:"']{0,200}:(?!\d{1,5}(?:[/?#\s]|$))([^\s"']{1,300}?)@(?=[\w.[\]:%${},-]{0,260}(?:[/?#\s"';|&)\\]|$))/dg,
  /\bhttps?:\/\/((?=[\w.~%-]{0,200}\d)(?:[\w.~%-]{16,200}|(?=\w{0,15}[A-Z])\w{6,15}))(?::(?:x-oauth-basic)?)?@/dg,
  /(?<![\w/])[\w.-]{1,64}:([^\s@"']{1,200})@(?:tcp|unix)\(/dg,
  /(?:^|[\s"'=/\\])(?!mailto|npm|sip)[\w.$-]{1,64}:(?=[^\s@]{0,200}[\dA-Z!#])([^\s/:"'$][^\s/:"']{3,200})@(?!sha\d|latest)(?:[a-z][\w.-]*|\d+(?:\.\d+){3})(?![\w.@-])/dg,
  /\brtmps?:\/\/[^\s"']{1,200}\/((?=[\w-]{0,60}\d)[\w-]{12,})/dg,
  /\bDigest [^\n]{0,400}?response=\\?"?(\w+)/dg,
  /password%5D=([^\s&"']+)/dgi,
  /\bopen -u [^\s,]{1,64},([^\s"']+)/dg,
  /sonar\.login=([^\s"']+)/dg,
  /\bPRAGMA (?:re)?key ?= ?'([^']{1,200})'/dgi,
  /assword[^\n]{0,12}?[;{\s]{1,9}send (?:-- )?\\?"([^"\\]{1,200})/dg,
  /(?:pass(?:word|phrase)?|key|secret|token)(?:[_-]?(?:file|command|cmd))?[ =](?:<\(|["'])(?:echo|printf) (?:-n )?["']?([^\s"')]+)/dgi,
  /<<< ?["']?(?:quote )?(?:user \S{1,64}|pass) ([^\s"']+)/dgi,
  /\bjdbc:oracle:\w{1,9}:\w{1,64}\/([^\s@]{1,200})@/dgi,
  /\bbearer +(?=[\w.~+/=-]{0,200}\d)([\w.~+/=-]{6,})/dgi,
  /\b(?:identified(?: with \w{1,40})? (?:by|as)(?: password)?|password(?: for \S{1,80} ?=)?|secret)(?: ?\( ?| |(?<==))[NE]?(?:\\?'([^'\\]{1,200})\\?'|\\?"([^"\\]{1,200})\\?")(?![\w/])/dgi,
  /\bidentified by (?!password\b)([\w#$!@]{1,200})/dgi,
  /\b(?:PSCredential|NetworkCredential|SetPassword|ChangePassword|\.login|\.auth|BasicAuth|auth ?= ?)\((?:["'][^"']{0,200}["'], ?)?["']([^"']{1,200})["']\)/dgi,
  /<(?:\w{0,30}(?:password|passphrase|secret|token|apikey)|keyMaterial)>([^<]{1,2000})</dgi,
  /\bmachine \S{1,200} login \S{1,200} password ([^\s"']+)/dg,
  /\bpassword (?:password|string) ([^\s"']+)/dg,
  /[?&](?:code|hmac|appid)=((?=[\w%.~+/-]{0,200}\d)[\w%.~+/=-]{16,})/dg,
];
/** A name and its value as two fields or arguments. */
const NAME_VALUE_PAIR =
  /(?:\b(?:name|key|ParameterKey)["']?[=:] ?["']?([\w./-]{2,80})["']?[, ] ?["']?(?:Parameter)?value["']?[=:] ?|\b(?:define|SetEnvironmentVariable|setenv|putenv)\( ?["']([\w.-]{2,80})["'], ?)["']?([^\s"',}]+)/dgi;

function findCookies(spans: SecretSpans, start: number, end: number): void {
  for (const { indices } of spans.text.slice(start, end).matchAll(/=([^;\s"']+)/dg))
    spans.add(start + indices![1]![0], start + indices![1]![1]);
}

/** `isFileLine` allows the syntax of configuration files, where a value runs to the end of the line. */
function findAssignments(spans: SecretSpans, isFileLine: boolean): void {
  const { text, syntax } = spans;
  ASSIGNMENT.lastIndex = 0;
  // A name inside a value that was scanned is skipped, so that each region is read once.
  const scannedEnds = new Map<Region, number>();
  for (let match; (match = ASSIGNMENT.exec(text));) {
    const [matchedText, name = '', closingQuote, leadingSpace, operator, trailingSpace] = match;
    const confidence = classifyName(name);
    if (!confidence) continue;
    const region = syntax.getRegion(match.index);
    if (match.index < (scannedEnds.get(region) ?? 0)) continue;
    if (text.endsWith('alias ', match.index)) continue;
    const previousCharacter = text[match.index - 1] ?? ' ';
    let start = match.index + matchedText.length;
    const isOption = previousCharacter === '/' && /^\s?$/.test(text[match.index - 2] ?? '');
    // "/etc/passwd:/etc/passwd", "vault:secret/app" and "token:password@host" assign nothing.
    if (operator === ':' && !closingQuote && (leadingSpace || ('/\\'.includes(previousCharacter) && !isOption)))
      continue;
    if (
      operator === ':' &&
      !closingQuote &&
      !trailingSpace &&
      confidence === 'possible' &&
      !isOption &&
      !region.isLiteral
    )
      continue;
    // In a shell, "TOKEN= command" assigns the empty string. Only sc.exe has its value after the space.
    if (operator === '=' && trailingSpace && !leadingSpace && name !== 'password') continue;

    const isHeader = /authorization$|cookie$/i.test(name);
    AUTH_SCHEME.lastIndex = start;
    if (isHeader && AUTH_SCHEME.test(text)) start = AUTH_SCHEME.lastIndex;
    let end = spans.findValueEnd(start, closingQuote ? Math.max(match.index - 1, 0) : match.index);
    if (/cookie$/i.test(name) && text.slice(start, end).includes('=')) {
      const cookies = /^(?:[^\s;"']+; ?(?=[\w.-]+=))*[^\s;"']*/.exec(text.slice(start, region.end))![0];
      findCookies(spans, start, (end = Math.max(end, start + cookies.length)));
    } else {
      const isSetting = isFileLine && match.index < 200 && /^[\s#;-]*$/.test(text.slice(0, match.index));
      const isUnquoted = !syntax.getQuote(start) && (trailingSpace || /[a-z]/.test(name));
      if (isSetting && isUnquoted && !SHELL_REMAINDER.test(text.slice(start))) end = text.trimEnd().length;
      spans.addValue(start, end, confidence);
    }
    scannedEnds.set(region, end);
  }
}

export function findNamedSecrets(spans: SecretSpans, isFileLine: boolean): void {
  const { text } = spans;
  findAssignments(spans, isFileLine);
  for (const pattern of CONTEXT_PATTERNS) {
    pattern.lastIndex = 0;
    for (let match; (match = pattern.exec(text));) spans.add(...match.indices!.findLast(Boolean)!);
  }
  for (let match; (match = NAME_VALUE_PAIR.exec(text));) {
    const { 1: field, 2: argument, indices } = match;
    const confidence = classifyName(field ?? argument!);
    if (confidence) spans.addValue(...indices![3]!, confidence);
  }
  const setting = isFileLine ? SETTING.exec(text) : null;
  const confidence = setting && !/^(?:sshpass|\w*passwd|pass|pwd)$/.test(setting[1]!) && classifyName(setting[1]!);
  if (confidence) spans.addValue(...setting.indices![2]!, confidence);
}

/** Excludes `-p` with an attached password. */
const OPTION = /^(?!-p(?:[A-Z\d]|pass|secret))(?:--?|\/)[A-Za-z][\w.-]+$/;
const SETTER =
  /^(?:set|setx(?:\.exe)?|setenv|config|configure|put|add|write|define|config:set|env:set|secrets:set|set-env|set-secret|--?set|SetEnv)$/i;
const NAME_OPTION = /^(?:--?(?:name|key|n|secret-name|setting)|\/v)$/i;
const VALUE_OPTION = /^(?:--?(?:value|body|data|string|text|secret-?value|b|v)|\/d)$/i;
const SEARCH_OPTION = /^-(?:i?name|i?path|i?regex|e)$/;

/** Finds `--password VALUE`, `set TOKEN VALUE` and `--name TOKEN --value VALUE`. */
export function findNamedArguments(spans: SecretSpans, { words }: Command): void {
  let [hasSetter, hasSecretName] = [false, false];
  for (const [index, { value }] of words.entries()) {
    const nextWord = words[index + 1];
    if (!nextWord) return;
    hasSetter ||= SETTER.test(value);
    if (hasSecretName && VALUE_OPTION.test(value)) spans.addWord(nextWord, 0, 'certain');
    const confidence = /^[\w./:@-]+$/.test(value) ? classifyName(value.slice(value.lastIndexOf(':') + 1)) : undefined;
    if (!confidence) continue;
    const previousWord = words[index - 1]?.value ?? '';
    hasSecretName ||= (hasSetter || NAME_OPTION.test(previousWord)) && !SEARCH_OPTION.test(previousWord);
    if (/^(?:-|\/\w{1,4}$|\/\w+:)/.test(nextWord.value) || SETTER.test(nextWord.value)) continue;
    // A subcommand, as in "config secret list", is all lower case and has no secret after it.
    const isVariable = hasSetter && (/[^a-z]/.test(value) || /passw|token/.test(value));
    if (OPTION.test(value) || isVariable) spans.addWord(nextWord, 0, confidence);
    else if (/^(?:pass(?:word|phrase)|psk)$/i.test(value) && /^[^[]*[\d!@#]/.test(nextWord.value))
      spans.addWord(nextWord, 0, 'possible');
  }
}
