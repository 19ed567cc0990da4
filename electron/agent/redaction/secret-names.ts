// Decides from the name of a variable, option, header or field whether its value is a secret.
import { memoizeFunction } from '../../common/bounded-map.ts';

/** Under a `certain` name any value is a secret; under a `possible` name, only one that `isSecretValue` accepts. */
export type Confidence = 'certain' | 'possible';

function compileAlternatives(words: string): RegExp {
  return new RegExp(`^(?:${words.trim().replaceAll(/\s+/g, '|')})$`);
}

/** Every name that `classifyName` accepts contains one of these. */
export const NAME_KEYWORDS = [
  ...'pass pw(?!d[`)}/]) secret token key cred auth psk cookie sess bearer jwt otp salt pepper mnemonic seed'.split(
    ' ',
  ),
  ...'communit license licence webhook signature'.split(' '),
  ...'pat pin sig sas sid sk code'.split(' ').map((keyword) => `${keyword}(?![a-z/.])`),
];
const KEYWORD_PATTERN = new RegExp(NAME_KEYWORDS.join('|'), 'i');

const CERTAIN_SECRET_NAME = compileAlternatives(`
  .*(?:passw(?:or)?d|passwort|passphrase|passcode|secret|token|credential)s? (?:password|secret).* pws? pwd psk
  .*(?<!by|com|sur|tres|ask|over|under|low|high|multi|one|two|first|second)pass pass(?:in|out) .{2,}(?:pwd|psk)
  (?:bind|root|admin|db|user|new|old|smtp|ldap)pw creds? mnemonic authorization
  (?:api|access|private|priv|account|auth|license|master|encryption|shared|preshared|app|client|session)key`);
const POSSIBLE_SECRET_NAME = compileAlternatives(`
  .*(?<!hot|mon|tur|don|pub|public|host|sort|sub|h)keys? .*auth pat pin sig signature sas sid sk jwt t?otp salt pepper seed
  bearer cookies? session .*sess(?:ion)?id .*community licen[sc]e webhook`);
const KEY_QUALIFIER = compileAlternatives(`
  api access private account auth license master encryption shared app client secret subscription unseal recovery signing`);
/** Before the keyword, these denote a boolean option or a public value. */
const PUBLIC_PREFIX = compileAlternatives(`
  no ask use with without skip show enable disable allow require prompt max min num public pub publishable sort primary
  foreign partition cache recv host trusted channel pipe`);
/** After the keyword, these name a property of the secret. */
const PROPERTY_SUFFIX = compileAlternatives(`
  files? filename path dir directory url uri name names id ids arn type length len min max stdin fd env var command cmd
  helper policy ttl expiry expires expiration lifetime age days timeout mode method provider store sock socket server
  host port user username endpoint prompt authentication format size count limit location enabled required algorithm
  alg cipher manager backend version ref field header desktop class info pid mgmt usage label ring bits bindings
  handle address fingerprint quality`);
const CODE_NAME = /(?:auth|authorization|access|activation|recovery|mfa|otp|pin|security)[_.-]?code$/i;

function computeConfidence(name: string): Confidence | undefined {
  if (name.length > 120 || !KEYWORD_PATTERN.test(name) || /^(?:OLD)?PWD$|^NOPASSWD$/.test(name)) {
    return name === 'PWD' ? 'possible' : undefined;
  }
  if (name.endsWith('PublicKeyToken')) return undefined;
  if (CODE_NAME.test(name)) return 'certain';
  const segments = name
    .replaceAll(/([a-z])(?=[A-Z])/g, '$1 ')
    .toLowerCase()
    .split(/[^a-z]+/)
    .filter(Boolean);
  let confidence: Confidence | undefined;
  for (const [index, segment] of segments.entries()) {
    const previousSegment = segments[index - 1] ?? '';
    if (
      PUBLIC_PREFIX.test(previousSegment) &&
      !(previousSegment === 'primary' && index > 1) &&
      !segment.startsWith('passw')
    )
      continue;
    if (/^(?:no|ask|use|with|without|skip|show|prompt)$/.test(previousSegment)) continue;
    if (PROPERTY_SUFFIX.test(segment) && !(segment === 'id' && /^(?:secret|session)$/.test(previousSegment))) {
      confidence = undefined;
    } else if (CERTAIN_SECRET_NAME.test(segment) || (segment === 'key' && KEY_QUALIFIER.test(previousSegment))) {
      confidence = /^(?:secret|password|passwd)(?:file|path|dir|name|authentication)$/.test(segment)
        ? undefined
        : 'certain';
    } else if (POSSIBLE_SECRET_NAME.test(segment)) confidence ??= 'possible';
  }
  // In an environment variable with such a name, even a plain word is a secret.
  return confidence && /^[A-Z\d_]+_(?:KEY|AUTH|PAT|PIN|SALT)$|^(?:OP|BW)_SESSION/.test(name) ? 'certain' : confidence;
}

const getConfidence = memoizeFunction((name) => computeConfidence(name) ?? false);

export function classifyName(name: string): Confidence | undefined {
  return getConfidence(name) || undefined;
}

const KEYWORD_VALUE =
  /^(?:true|false|all|(?:files|compat)(?: .*)?|yes|no|on|off|none|null|prompt|ask|stdin|required|optional|[01*-]|\{\}|%s)$/i;
const PATH_VALUE =
  /^(?:(?:~|\.\.?|\$\{?\w+\}?|%\w+%)[\\/]|[a-z]:\\|@[\w./-]*\.\w+$|@-$|(?:file|env|fd):|\/(?:[a-z.][a-z\d._-]*(?:\/|$)|Users\/|Library\/))/i;
const FILE_NAME = /\.(?:pem|key|crt|pub|p12|pfx|json|txt|ya?ml|gpg|asc|conf|jks)$/i;

/** Whether `value` is a secret under a name of this `confidence`. */
export function isSecretValue(value: string, confidence: Confidence): boolean {
  if (KEYWORD_VALUE.test(value) || FILE_NAME.test(value)) return false;
  const isBase64 = /^\/[A-Za-z\d+/]{19,}=*$/.test(value) && /\d/.test(value) && /[A-Z].*[A-Z]/.test(value);
  if (PATH_VALUE.test(value) && !isBase64) return false;
  if (confidence === 'certain') return true;
  if (value.length < 4 || value.includes('://') || /^[\d,.]+[a-z]{0,2},[\d,.a-z]+$/.test(value)) return false;
  return /\d/.test(value) || /^[^\s/]{16,}$/.test(value) || /[a-z][A-Z].*[a-z][A-Z]|\w[!@#]/.test(value);
}
