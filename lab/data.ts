import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { parse } from 'csv-parse/sync';
import { getPackagePath } from '../electron/instance/paths.ts';
import { UserError } from '../electron/common/errors.ts';

const DATA_DIRECTORY = process.env.PICKET_DATA ?? getPackagePath('..', 'shared', 'data');

export const hasData = existsSync(DATA_DIRECTORY);

export function getDataPath(name: string): string {
  const path = resolve(DATA_DIRECTORY, name);
  if (!existsSync(path)) throw new UserError(`${path} is missing. Set PICKET_DATA to the directory of the data sets.`);
  return path;
}

function readText(name: string): string {
  const bytes = readFileSync(getDataPath(name));
  return (name.endsWith('.gz') ? gunzipSync(bytes) : bytes).toString();
}

export function listDataFiles(directory: string): string[] {
  return readdirSync(getDataPath(directory)).filter((name) => name.endsWith('.gz'));
}

export function readTable(name: string): Record<string, string>[] {
  return parse(readText(name), { columns: true, skip_empty_lines: true });
}

export function readLines(name: string): string[] {
  return readText(name).split('\n').filter(Boolean);
}
