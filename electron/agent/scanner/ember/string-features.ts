import { countBytes, computeEntropy, sumCounts } from '../byte-counts.ts';

const MIN_LENGTH = 5;
const FIRST_PRINTABLE = 0x20;
const PRINTABLE_COUNT = 96;
const NEWLINE = 0x0a;

const toCaseInsensitivePatterns = (words: string): RegExp[] => words.split(' ').map((word) => new RegExp(word, 'gi'));
const toCaseSensitivePatterns = (words: string): RegExp[] => words.split(' ').map((word) => new RegExp(word, 'g'));
const OCTET = '(?:25[0-5]|2[0-4]\\d|[01]?\\d\\d?)';
const IPV6_GROUP = '[\\dA-Fa-f]{1,4}';
const MAC_ADDRESS = /\b(?:[\dA-Fa-f]{2}[:-]){5}[\dA-Fa-f]{2}\b/g;

/** In the model's order, with the reference code's errors: misspelled registry hives and one duplicate pattern. */
const PATTERNS: RegExp[] = [
  ...toCaseInsensitivePatterns('.click'),
  ...toCaseSensitivePatterns('/EmbeddedFile /FlateDecode /URI /bin/ /dev/ /proc/ /tmp/ /usr/'),
  ...toCaseInsensitivePatterns('<script'),
  ...toCaseSensitivePatterns('Invoke-Command Invoke-Expression Start-process'),
  ...toCaseInsensitivePatterns('base64'),
  /ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+\//g,
  /[13][a-km-zA-HJ-NP-Z1-9]{25}/g,
  ...toCaseInsensitivePatterns('cache certificate clipboard command connect cookie create'),
  /crypt/g,
  ...toCaseInsensitivePatterns('debug decode delete desktop directory disk'),
  /!This program /g,
  /download/gi,
  MAC_ADDRESS,
  ...toCaseInsensitivePatterns('encode enum environment exit file'),
  /\bC:\//g,
  /ftp:/gi,
  /GET \//gi,
  ...toCaseInsensitivePatterns('hidden hostname html HTTP/ http:// https:// install internet'),
  new RegExp(`\\b(?:${OCTET}\\.){3}${OCTET}\\b`, 'g'),
  new RegExp(
    `\\b(?:(?:${IPV6_GROUP}:){7}${IPV6_GROUP}|(?:${IPV6_GROUP}:){1,7}:|:${IPV6_GROUP}(?::${IPV6_GROUP}){1,6})\\b`,
    'g',
  ),
  ...toCaseInsensitivePatterns('javascript keyboard'),
  MAC_ADDRESS,
  ...toCaseInsensitivePatterns('memory module mutex onclick password'),
  /POST \//gi,
  ...toCaseInsensitivePatterns('powershell privilege process'),
  /\b(?:KHEY_|KHLM|HKCU)/g,
  ...toCaseInsensitivePatterns('remote resource security service shell snapshot system thread token'),
  /\b(?:https?|ftp):\/\/[\w\-.~:?#[\]@!$&'()*+,;=]/g,
  ...toCaseInsensitivePatterns('User-Agent wallet window'),
];

/** Joins the printable strings with newlines, so that each pattern needs one pass instead of one per string. */
function extractPrintableLines(bytes: Buffer): Buffer {
  const lines = Buffer.allocUnsafeSlow(bytes.length + 1);
  let lineStart = 0;
  let end = 0;
  for (let offset = 0; offset < bytes.length; offset++) {
    const byte = bytes[offset]!;
    if ((byte - FIRST_PRINTABLE) >>> 0 < PRINTABLE_COUNT) lines[end++] = byte;
    else if (end - lineStart < MIN_LENGTH) end = lineStart;
    else {
      lines[end++] = NEWLINE;
      lineStart = end;
    }
  }
  if (end - lineStart < MIN_LENGTH) return lines.subarray(0, lineStart);
  lines[end] = NEWLINE;
  return lines.subarray(0, end + 1);
}

function countMatchingLines(text: string, pattern: RegExp): number {
  let count = 0;
  for (pattern.lastIndex = 0; pattern.test(text); count++)
    pattern.lastIndex = text.indexOf('\n', pattern.lastIndex) + 1;
  return count;
}

/** Features 519 to 695. */
export function extractStringFeatures(bytes: Buffer): number[] {
  const lines = extractPrintableLines(bytes);
  const counts = countBytes(lines, [[0, lines.length]])[0]!;
  const printableCounts = counts.subarray(FIRST_PRINTABLE, FIRST_PRINTABLE + PRINTABLE_COUNT);
  const [stringCount, characterCount] = [counts[NEWLINE]!, sumCounts(printableCounts)];
  const text = lines.toString('latin1');
  return [
    stringCount,
    characterCount / (stringCount || 1),
    characterCount,
    ...Array.from(printableCounts, (count) => count / (characterCount || 1)),
    computeEntropy(printableCounts),
    ...PATTERNS.map((pattern) => countMatchingLines(text, pattern)),
  ];
}
