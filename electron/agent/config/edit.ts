// Changes keys in the text of a configuration, and leaves the rest as its author wrote it.
import { isDeepStrictEqual } from 'node:util';
import { isMap, isScalar, isSeq, parseDocument, type Document, type Node, type YAMLMap, type YAMLSeq } from 'yaml';
import { tryOrUndefined, UserError } from '../../common/errors.ts';
import type { ConfigContent } from './parse.ts';
import { getSettingValues } from './values.ts';
import { isPlainObject, YamlSource, type YamlStyle } from './yaml-source.ts';
import { YAML_OPTIONS } from './yaml.ts';

/** A watch root is the same whether or not it spells out its defaults. */
function normalizeEntry(entry: unknown): unknown {
  if (!isPlainObject(entry) || !('path' in entry) || 'type' in entry) return entry;
  const fields = Object.entries(entry).filter(([, value]) => (value ?? false) !== false);
  return fields.length === 1 ? entry.path : Object.fromEntries(fields);
}

function normalizeValue(value: unknown): unknown {
  return Array.isArray(value) ? value.map(normalizeEntry) : value;
}

function getEntryKey(entry: unknown): unknown {
  return isPlainObject(entry) ? entry.path : entry;
}

function nestValue(path: string[], value: unknown, siblings?: unknown): unknown {
  const [key, ...remainingPath] = path;
  const section = isPlainObject(siblings) ? siblings : {};
  return key === undefined ? value : { ...section, [key]: nestValue(remainingPath, value, section[key]) };
}

function findKeyIndex(map: YAMLMap, name: string): number {
  return map.items.findIndex(({ key }) => isScalar(key) && key.value === name);
}

/** One edit that brings `list` closer to `expected`. An entry that stays is edited in place, with its comments. */
function editList(source: YamlSource, list: YAMLSeq, actual: unknown[], expected: unknown[]): string {
  const index = [...expected, undefined].findIndex(
    (entry, entryIndex) => !isDeepStrictEqual(entry, actual[entryIndex]),
  );
  const [key, entry, node] = [getEntryKey(actual[index]), expected[index], list.items[index] as Node];
  if (index >= expected.length) return source.removeItem(list, index);
  if (key === getEntryKey(entry) && (isMap(node) || isScalar(node))) {
    const { path: _, ...flags } = isPlainObject(entry) ? entry : {};
    if (isScalar(node)) return source.wrapScalar(list, node, 'path', flags);
    const actualFields = isPlainObject(actual[index]) ? actual[index] : {};
    const name = Object.keys({ ...actualFields, ...flags }).find(
      (field) => field !== 'path' && actualFields[field] !== flags[field],
    )!;
    return editMap(source, node, actualFields, [name], flags[name] ?? false);
  }
  const isNew = !actual.slice(index).map(getEntryKey).includes(getEntryKey(entry));
  return isNew ? source.insertItem(list, index, entry, false) : source.removeItem(list, index);
}

/** One edit towards `value` at `path`. `content` is what `map` resolves to, with its aliases and merge keys. */
function editMap(source: YamlSource, map: YAMLMap, content: ConfigContent, path: string[], value: unknown): string {
  const [key, ...remainingPath] = path as [string, ...string[]];
  const pair = map.items[findKeyIndex(map, key)];
  const replacement = nestValue(remainingPath, value, content[key]);
  if (!pair) return source.insertItem(map, map.items.length, { [key]: replacement }, true);
  const node = pair.value;
  if (remainingPath.length > 0 && isMap(node))
    return editMap(source, node, content[key] as ConfigContent, remainingPath, value);
  if (isSeq(node) && Array.isArray(value) && node.items.length > 0 && (value.length > 0 || node.flow))
    return editList(source, node, normalizeValue(content[key]) as unknown[], value);
  return source.replaceValue(map, pair, replacement);
}

/** Removing the last key of a section also removes the section. */
function removeKey(source: YamlSource, map: unknown, [key, ...remainingPath]: string[]): string {
  const index = isMap(map) ? findKeyIndex(map, key!) : -1;
  if (!isMap(map) || index < 0) return source.text;
  const hasOnlyPath = (node: unknown, [name, ...names]: string[]): boolean =>
    name === undefined || (isMap(node) && node.items.length === 1 && hasOnlyPath(node.get(name, true), names));
  const section = map.items[index]!.value;
  return hasOnlyPath(section, remainingPath)
    ? source.removeItem(map, index)
    : removeKey(source, section, remainingPath);
}

function readValues(document: Document): Record<string, unknown> {
  const values = Object.entries(getSettingValues((document.toJS() ?? {}) as ConfigContent));
  return Object.fromEntries(values.map(([key, value]) => [key, normalizeValue(value)]));
}

function editKey(originalText: string, key: string, value: unknown, style: YamlStyle): string {
  const parseText = (text: string): Document => parseDocument(text, { ...YAML_OPTIONS, keepSourceTokens: true });
  const path = key.split('.');
  let [text, document] = [originalText, parseText(originalText)];
  const { [key]: previousValue, ...otherValues } = readValues(document);
  const expected = value === null ? otherValues : { ...otherValues, [key]: value };
  const maxEditCount = 3 * [previousValue, value].flat().length;
  for (let editCount = 0; editCount <= maxEditCount && document.errors.length === 0; editCount++) {
    const actual = tryOrUndefined(() => readValues(document));
    if (isDeepStrictEqual(actual, expected)) return text;
    if (!actual || isDeepStrictEqual(actual[key] ?? null, value)) break;
    const [source, root] = [new YamlSource(text, style), document.contents];
    if (value === null) text = removeKey(source, root, path);
    else if (isMap(root) && (root.items.length > 0 || style.isJson))
      text = editMap(source, root, document.toJS() as ConfigContent, path, value);
    else text = source.replaceRoot(root, nestValue(path, value) as object);
    document = parseText(text);
  }
  throw new UserError(`"${key}" cannot be changed alone, as where an anchor shares it. Edit the file by hand.`);
}

/** `text` is a valid configuration. A value of `null` removes its key. Throws rather than change any other key. */
export function editConfig(text: string, changes: Record<string, unknown>): string {
  const style = {
    isJson: Object.keys(tryOrUndefined(() => JSON.parse(text) as object) ?? {}).length > 0,
    indentWidth: /^( +)[^\s#-]/m.exec(text)?.[1]!.length ?? 2,
    indentsLists: !/^( *)\w+:.*\n\1- /m.test(text),
  };
  return Object.entries(changes).reduce(
    (editedText, [key, value]) => editKey(editedText, key, normalizeValue(value), style),
    text,
  );
}
