// The copy of the configuration that an agent starts on when the file itself is invalid.
import { join } from 'node:path';
import type { Instance } from '../../instance/paths.ts';
import { tryOrUndefined, describeError } from '../../common/errors.ts';
import { readConfig } from './config.ts';
import type { ConfigContent } from './parse.ts';
import { configSchema } from './schema.ts';
import { readTextFile, replaceTextFile } from './text-file.ts';

function getCopyPath({ data }: Instance): string {
  return join(data, 'last-good-config.json');
}

/** A copy of another file does not count: its scope and relative paths are not this one's. */
function readLastGoodConfig(instance: Instance): ConfigContent | undefined {
  return tryOrUndefined(() => {
    const { file, content } = JSON.parse(readTextFile(getCopyPath(instance))) as { file: string; content: unknown };
    return file === instance.config ? configSchema.parse(content) : undefined;
  });
}

export function saveLastGoodConfig(instance: Instance, content: ConfigContent): void {
  const text = JSON.stringify({ file: instance.config, content });
  if (text !== tryOrUndefined(() => readTextFile(getCopyPath(instance)))) replaceTextFile(getCopyPath(instance), text);
}

export function describeRejectedConfig(error: unknown): string {
  return `${describeError(error)} The last good settings stay in use.`;
}

/** Throws if the file is invalid and has no copy: the defaults would monitor more than its author chose. */
export function readConfigOrLastGood(instance: Instance): { content: ConfigContent; problem?: string } {
  try {
    return { content: readConfig(instance) };
  } catch (error) {
    const content = readLastGoodConfig(instance);
    if (!content) throw error;
    return { content, problem: describeRejectedConfig(error) };
  }
}
