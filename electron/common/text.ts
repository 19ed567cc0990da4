// Controls, line separators, direction overrides and invisible spaces can forge or hide output.
// Lone surrogates stand for bytes of a name that is not UTF-8.
const UNSAFE_CHARACTER_PATTERN = /[\p{Cc}\p{Cs}\u061c\u200b\u200e\u200f\u2028-\u202e\u2060\u2066-\u2069\ufeff]/gu;

function toUnicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

function toVisibleEscape(character: string): string {
  const code = character.charCodeAt(0);
  const isByte = code < 0x80 || (code >= 0xdc80 && code <= 0xdcff);
  return isByte ? `\\x${(code & 0xff).toString(16).padStart(2, '0')}` : toUnicodeEscape(character);
}

/** Escapes untrusted text for display on one line. */
export function escapeControlCharacters(text: string): string {
  return text.replace(UNSAFE_CHARACTER_PATTERN, toVisibleEscape);
}

/** JSON that parses to the same value and is safe to print on a terminal. */
export function toEscapedJson(value: unknown): string {
  return JSON.stringify(value).replace(UNSAFE_CHARACTER_PATTERN, toUnicodeEscape);
}

export function truncateText(text: string, maxLength: number): string {
  return text.length <= maxLength ? text : `${text.slice(0, maxLength - 1)}…`;
}

export function formatInteger(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function formatCount(count: number, noun: string): string {
  return `${formatInteger(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** The base name of a POSIX or Windows path. */
export function getBaseName(path: string): string {
  const separatorIndex = path.startsWith('/')
    ? path.lastIndexOf('/')
    : Math.max(path.lastIndexOf('/'), path.lastIndexOf('\\'));
  return path.slice(separatorIndex + 1) || path;
}

export function formatEndpoint({ ip, port }: { ip: string; port?: number }): string {
  return port === undefined ? ip : `${ip.includes(':') ? `[${ip}]` : ip}:${port}`;
}
