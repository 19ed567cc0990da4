// Finds secrets that have no name: by an issuer's format, or by entropy.
import { isUtf8 } from 'node:buffer';
import type { SecretSpans } from './secret-spans.ts';

const PREFIXED_TOKEN = new RegExp(
  String.raw`(?<![A-Za-z\d])(?:(?:${[
    'gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt|cbt|sa)[-_]|glc_|xox[a-z]-|xapp-|sk[-_]|rk_(?:live|test)_|whsec_|npm_|pypi-',
    String.raw`hf_|hv[sbr]\.|do[opr]_v1_|shp(?:at|ss|ca|pa)_|sq0(?:atp|csp)-|SG\.|ya29\.|AIza|GOCSPX-|dckr_pat_|tskey-|lin_api_`,
    String.raw`ntn_|PMAK-|NRAK-|ATATT|dp\.(?:st|pt|ct)\.|sq[apu]_|sbp_|pul-|gsk_|xai-|pplx-|r8_|nfp_|fo1_|pscale_\w{2,5}_`,
    'rubygems_|xkeysib-|sntry[su]_|ops_eyJ|AGE-SECRET-KEY-|key-(?=[a-f\\d]{32})|dapi(?=[a-f\\d]{32})|AKCp',
  ].join(
    '|',
  )})(?=[\w.-]{0,60}[A-Z\d])[\w-][\w.-]{18,}[\w-]|A[KS]IA[A-Z\d]{16}\b|(?<![_-])eyJ[\w-]{10,}\.[\w-]+(?:\.[\w-]*)?|[a-f\d]{32}-us\d{1,2}\b|[a-z\d]{6}\.[a-z\d]{16}(?<=\d[a-z]{0,15})(?![\w.])(?<=join .{0,200}))`,
  'dg',
);

/** The secret is the last group of each pattern, or the whole match if it has no group. */
const TOKEN_PATTERNS = [
  PREFIXED_TOKEN,
  // A word with every class of character that a password policy demands.
  /(?<=^|[\s"'=])(?=[^\sA-Z]{0,39}[A-Z])(?=[^\sa-z]{0,39}[a-z])(?=[^\s\d]{0,39}\d)(?=[^\s!#]{1,39}[!#])[A-Za-z\d][\w!@#$%^*+-]{7,39}(?=$|[\s"';])/dg,
  /WEBHOOK\w{0,20}=["']?https?:\/\/[^\s"']{1,200}\/((?=[\w-]{0,60}\d)[\w-]{6,})/dg,
  /(?<![\d])\d{6,12}:([\w-]{30,})/dg,
  /(?:hooks\.slack\.com\/\w{1,12}\/\w{1,20}\/\w{1,20}|discord(?:app)?\.com\/api\/webhooks\/\d{1,24}|\/IncomingWebhook|hooks\.zapier\.com\/hooks\/catch\/\d{1,12}|hc-ping\.com|ifttt\.com\/trigger\/\w{1,60}\/with\/key)\/([\w/-]+)/dg,
  /\\?\$(?:\d[a-z]?|g?y|apr1|argon2\w{1,2}|pbkdf2[\w-]{0,9})\\?\$[\w$./,=+\\-]{12,}/dg,
  /BEGIN[A-Z ]{0,20} PRIVATE KEY(?: BLOCK)?-{5}((?:[\w\s+/=:,\\]|-(?!-))+)/dg,
  /\b\d{6}(?:-\d{6}){7}\b/dg,
];

const TOKEN_CANDIDATE = /(?<![\w+/-])[\w+/-]{20,}={0,2}/g;
const MAX_TOKEN_LENGTH = 256;
/** What precedes a digest, an identifier, a public key or an encoded command. */
const PUBLIC_CONTEXT =
  /(?:(?:ssh|ecdsa|sk)-[\w@.-]+|sha\d*|md5|hash|digest|sum|integrity|finger\w*|thumb\w*|pub\w*(?:[_ -]?key)?|peer|ids?|guid|nonce|commit|rev|name|wallet|address|channel|handle|pipe|h1|\s[-/]e[a-z]*)["']?[\s=:/]{1,3}["']?$/i;
const PUBLIC_FORMAT =
  /^(?:AAAA|sha\d+[-/]|age1|bc1|0x|Qm\w{44}$|baf[ky]|[48][1-9A-HJ-NP-Za-km-z]{94}|[13][1-9A-HJ-NP-Za-km-z]{32,33}$|M(?:II|Fkw|Cow))/;
/** An option, a path, a digest or a GUID. */
const NOT_A_TOKEN =
  /^-(?:-|[a-z]{3})|^\/[\w-]*\/|^\/\/|(?:^|\/)[a-z]{3,}\/|[\da-fA-F]{16}|-[\da-fA-F]{4}-[\da-fA-F]{12}/;
const DECODER = /base64|b64decode|\batob\b|-decode\b|\bxxd\b/i;

function getCharacterClass(character: string): number {
  if (character >= 'a' && character <= 'z') return 1;
  if (character >= 'A' && character <= 'Z') return 2;
  return character >= '0' && character <= '9' ? 4 : 0;
}

/** Random text changes between lower case, upper case and digits far more often than identifiers do. */
function isRandom(token: string): boolean {
  let [classMask, transitionCount, previousClass, letterCount] = [0, 0, 0, 0];
  for (const character of token) {
    const currentClass = getCharacterClass(character);
    if (currentClass && previousClass && currentClass !== previousClass && !(previousClass === 2 && currentClass === 1))
      transitionCount++;
    if (currentClass) letterCount++;
    classMask |= currentClass;
    previousClass = currentClass;
  }
  if (new Set(token).size < 13 || letterCount < 0.85 * token.length) return false;
  if (classMask === 7) return transitionCount >= 0.24 * letterCount;
  if (classMask === 3) return transitionCount >= 0.25 * letterCount && !/[a-z]{7}/.test(token);
  return /^(?=.*[g-z].*[g-z])[a-z\d]{32,}$/i.test(token) && transitionCount >= 0.2 * letterCount;
}

function isEncodedText(token: string): boolean {
  const bytes = Buffer.from(token, 'base64');
  // oxlint-disable-next-line no-control-regex
  return isUtf8(bytes) && !/[\x01-\x08\x0e-\x1f]|^[\w.@-]+:\S+$/.test(bytes.toString());
}

function isRandomSecret(text: string, start: number, end: number): boolean {
  if (
    end - start > MAX_TOKEN_LENGTH ||
    /[.\\~$%]/.test(text[start - 1] ?? '') ||
    /^[.\\]\w/.test(text.slice(end, end + 2))
  )
    return false;
  const token = text.slice(start, end);
  if (NOT_A_TOKEN.test(token) || PUBLIC_FORMAT.test(token) || !isRandom(token)) return false;
  return !PUBLIC_CONTEXT.test(text.slice(Math.max(0, start - 40), start)) && !isEncodedText(token);
}

/** Whether the run of base64 characters between the offsets may be a secret, or part of one. */
export function mayBeToken(text: string, start: number, end: number): boolean {
  PREFIXED_TOKEN.lastIndex = 0;
  return isRandomSecret(text, start, end) || PREFIXED_TOKEN.test(text.slice(Math.max(0, start - 8), end + 2));
}

function findRandomTokens(spans: SecretSpans): void {
  const { text } = spans;
  if (DECODER.test(text)) return;
  for (let match; (match = TOKEN_CANDIDATE.exec(text));)
    if (isRandomSecret(text, match.index, TOKEN_CANDIDATE.lastIndex)) spans.add(match.index, TOKEN_CANDIDATE.lastIndex);
}

export function findSecretsByFormat(spans: SecretSpans): void {
  for (const pattern of TOKEN_PATTERNS) {
    pattern.lastIndex = 0;
    for (let match; (match = pattern.exec(spans.text));) spans.add(...match.indices!.at(-1)!);
  }
  findRandomTokens(spans);
}
