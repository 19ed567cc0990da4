// Parses lists of hashes and addresses in plain text, CSV or hosts file format.
import { isIP } from 'node:net';
import { parse } from 'csv-parse/sync';
import type { PackFile } from '../../protocol/content.ts';
import { tryOrUndefined } from '../../common/errors.ts';
import { formatInteger, formatCount, truncateText } from '../../common/text.ts';
import { parseAddress } from '../core/ip-address.ts';
import type { ContentKind, PreparedContent } from './content-kind.ts';
import {
  getAddressKey,
  DOMAIN_KEY_PREFIX,
  encodeIndicators,
  getDomainKey,
  INDICATOR_KIND,
  isRemoteAddress,
} from '../content/indicators.ts';

const MAX_LABEL_LENGTH = 80;
/** A shorter prefix is probably a typo, and would raise alerts for a large part of the internet. */
const MIN_PREFIX_LENGTH = { 4: 8, 6: 16 };
const HASH = /^(?:(?:md5|sha-?1|sha-?256)[:=]\s*)?((?:[\da-f]{32})(?:[\da-f]{8}|[\da-f]{32})?)$/;
const ADDRESS = /^(?:\[([\da-f:.]+)\](?::\d+)?|([\d.]+):\d+|([\da-f:.]+)(?:\/(\d+))?)$/;
const SEPARATORS = [',', ';', '\t', '|'];
const SIMPLE_CELL = /^("[^"]*"|[^"]*)$/;
const COMMENT = /^\s*("?#|\/\/|;\s)/;
const HOST_NAME = /^[\p{L}\p{M}\d_.-]+$/u;
const DOMAIN = /^(?:[\w-]{1,63}\.)+[a-z][\w-]{1,62}$/;
/** The names that every hosts file defines. */
const LOCAL_NAME = /^(localhost\d?(\.localdomain\d?)?|broadcasthost|ip6-\w+)$/i;
const VALUE_HEADING = /md5|sha|hash|\bip|ip\b|addr|indicator|ioc|value|cidr|network/i;
/** Headings of columns whose values look like indicators but are not. */
const IGNORED_HEADING = /imp_?hash|tlsh|ssdeep|authentihash|version|reporter|^(id|uuid|guid)$/i;
const LABEL_HEADINGS = [/signature|malware|family|threat/i, /descri|comment|label|note|reason/i, /^name$|file_?name/i];

function parseIndicatorKey(cell: string): string | undefined {
  // Reports defang addresses, as in 192.0.2[.]1.
  const text = cell.toLowerCase().replace(/[[(]([.:])[\])]/g, '$1');
  const hash = HASH.exec(text)?.[1];
  if (hash) return hash;
  const [, bracketedAddress, addressWithPort, plainAddress, prefix] = ADDRESS.exec(text) ?? [];
  const address = bracketedAddress ?? addressWithPort ?? plainAddress ?? '';
  const family = isIP(address) as 0 | 4 | 6;
  if (family === 0 || !isRemoteAddress(parseAddress(address)!)) return undefined;
  const addressBits = family === 4 ? 32 : 128;
  const prefixLength = Number(prefix ?? addressBits);
  return prefixLength >= MIN_PREFIX_LENGTH[family] && prefixLength <= addressBits
    ? getAddressKey(address, addressBits - prefixLength)
    : undefined;
}

/** Parses one line at a time, so that an unbalanced quote affects only one row. */
function splitCells(line: string, delimiter: string): string[] {
  const cells = line.split(delimiter).map((cell) => cell.trim());
  // Feeds quote every cell, and starting the parser takes far longer than a line does.
  if (cells.every((cell) => SIMPLE_CELL.test(cell))) return cells.map((cell) => cell.replaceAll('"', '').trim());
  if (line.indexOf('"') === line.lastIndexOf('"')) return cells;
  const parsedCells = tryOrUndefined(() => parse(line, { delimiter, relax_quotes: true, trim: true })[0]);
  return parsedCells?.map((cell) => cell.trim()) ?? cells;
}

function detectSeparator(lines: string[]): string {
  const sample = lines.filter((line) => line.trim() && !COMMENT.test(line)).slice(0, 200);
  const unquotedLines = sample.map((line) => line.replace(/"[^"]*"/g, ''));
  const countMatchingRows = (separator: string): number =>
    unquotedLines.filter((line) => line.includes(separator)).length;
  return SEPARATORS.reduce((best, candidate) =>
    countMatchingRows(candidate) > countMatchingRows(best) ? candidate : best,
  );
}

interface Row {
  keys: string[];
  label: string;
}

/** Column roles, inferred from a table's headings. */
interface ColumnRoles {
  ignoredFlags: boolean[];
  /** Indexes of the candidate label columns, in order of preference. */
  labelIndexes: number[];
}

function inferColumnRoles(headings: string[]): ColumnRoles {
  return {
    ignoredFlags: headings.map((heading) => IGNORED_HEADING.test(heading)),
    labelIndexes: LABEL_HEADINGS.map((pattern) => headings.findIndex((heading) => pattern.test(heading))),
  };
}

/** Parses `ADDRESS NAME... # comment`, where ADDRESS is a sinkhole that blocks the names. The row may have no keys. */
function parseHostsLine(line: string): Row | undefined {
  const [definition = '', ...commentParts] = line.split('#');
  const [firstField = '', ...names] = definition.trim().split(/\s+/);
  const address = names.length > 0 ? parseAddress(firstField) : undefined;
  if (address === undefined || !names.every((name) => HOST_NAME.test(name) && !parseIndicatorKey(name)))
    return undefined;
  const blockedNames = names.filter((name) => !LOCAL_NAME.test(name));
  if (blockedNames.length > 0 && isRemoteAddress(address)) return undefined;
  const keys = blockedNames.map(getDomainKey).filter((key) => DOMAIN.test(key.slice(DOMAIN_KEY_PREFIX.length)));
  return { keys, label: commentParts.join('#') };
}

function readRow(line: string, separator: string, columns: ColumnRoles): Row {
  const cells = splitCells(line, separator).map((cell, column) => (columns.ignoredFlags[column] ? '' : cell));
  const keys = cells.map(parseIndicatorKey);
  if (keys.some(Boolean)) {
    const texts = cells.map((cell, column) => (keys[column] || !/\p{L}{2}/u.test(cell) ? '' : cell));
    const labelCandidates = columns.labelIndexes.map((column) => texts[column]);
    return { keys: keys.filter((key) => key !== undefined), label: [...labelCandidates, ...texts].find(Boolean) ?? '' };
  }
  // Values and then a remark, as sha256sum and most block lists write them.
  const words = line.trim().split(/\s+/);
  const wordKeys = words.map((word) => parseIndicatorKey(word.replace(/[,;]$/, '')));
  const keyCount = [...wordKeys, undefined].indexOf(undefined);
  return {
    keys: wordKeys.slice(0, keyCount) as string[],
    label: words
      .slice(keyCount)
      .join(' ')
      .replace(/^[ #;*]+/, ''),
  };
}

function readList(text: string): { labels: Map<string, string>; used: number; unused: number[] } {
  const lines = text.split('\n');
  const separator = detectSeparator(lines);
  const list = { labels: new Map<string, string>(), used: 0, unused: [] as number[] };
  let columns = inferColumnRoles([]);
  lines.forEach((line, index) => {
    if (!/[\p{L}\d]/u.test(line)) return;
    const isComment = COMMENT.test(line);
    const hostsRow = parseHostsLine(line);
    const { keys, label } = isComment ? { keys: [], label: '' } : (hostsRow ?? readRow(line, separator, columns));
    for (const key of keys) list.labels.set(key, truncateText(label.replace(/[\s"]+/g, ' ').trim(), MAX_LABEL_LENGTH));
    list.used += Number(keys.length > 0);
    if (keys.length > 0 || hostsRow) return;
    // Some feeds put their headings in a comment. What comes before the headings is a title.
    const cells = list.used === 0 ? splitCells(line.replace(/^\s*#\s*/, ''), separator) : [];
    if (
      cells.some((cell) => VALUE_HEADING.test(cell) && !/[.:/]/.test(cell)) &&
      cells.length >= columns.ignoredFlags.length
    ) {
      columns = inferColumnRoles(cells);
      list.unused = [];
    } else if (!isComment) list.unused.push(index + 1);
  });
  return list;
}

function prepareIndicatorLists(files: PackFile[], isSingleFile: boolean): PreparedContent {
  const preparedContent: PreparedContent = { files: [], count: 0, problems: [] };
  for (const { name, text } of files) {
    const { labels, used: parsedLineCount, unused: skippedLineNumbers } = readList(text);
    // Rule directories also hold licences and notes, which may mention an address without being a list.
    if (!isSingleFile && parsedLineCount <= skippedLineNumbers.length) {
      if (parsedLineCount > 0)
        preparedContent.problems.push(
          `${name} is left out, as most of its lines hold no indicator. To use it, add it alone.`,
        );
      continue;
    }
    if (skippedLineNumbers.length > 0) {
      const example = truncateText(text.split('\n', skippedLineNumbers[0]).at(-1)!.trim(), 70);
      const messageSuffix =
        skippedLineNumbers.length > 1
          ? ` So ${skippedLineNumbers.length > 2 ? 'are' : 'is'} ${formatCount(skippedLineNumbers.length - 1, 'more line')}.`
          : '';
      preparedContent.problems.push(
        `${name}, line ${formatInteger(skippedLineNumbers[0]!)} is left out: "${example}" is no MD5, SHA-1, SHA-256, remote IP address, network or hosts entry.${messageSuffix}`,
      );
    }
    const domainCount = labels.keys().reduce((count, key) => count + Number(key.startsWith(DOMAIN_KEY_PREFIX)), 0);
    if (domainCount > 0)
      preparedContent.problems.push(
        `${name} lists ${formatCount(domainCount, 'domain')}. Picket matches domains in replayed recordings, and not in live connections, because it does not see DNS lookups.`,
      );
    preparedContent.files.push({ name, text: encodeIndicators(labels) });
    preparedContent.count += labels.size;
  }
  return preparedContent;
}

export const INDICATOR_LISTS: ContentKind = {
  name: INDICATOR_KIND,
  noun: 'indicator',
  fileNamePattern: /\.(txt|csv|tsv|list|ioc|md5|sha1|sha256|ipset|netset)$/i,
  prepareFiles: prepareIndicatorLists,
};
