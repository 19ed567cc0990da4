import { readFileSync } from 'node:fs';
import * as yara from '@virustotal/yara-x';
import { getPackagePath } from '../../instance/paths.ts';
import type { PackFile } from '../../protocol/content.ts';
import { truncateText } from '../../common/text.ts';
import { WEIGHT, type Signal } from './file-analysis.ts';

const MAX_REPORTED_MATCHES = 20;
/** Rule sets with a `score` field use this value or more for high-confidence rules. */
const MIN_CONFIDENT_SCORE = 75;

interface Match {
  identifier: string;
  isPrivate: boolean;
  metadata: { identifier: string; value: unknown }[];
}

export function readYaraEngine(): Buffer {
  return readFileSync(getPackagePath('dist', 'node', 'yara.wasm'));
}

/** Starting the engine takes longer than most scans, so it is done only if there are rules. */
export function createYaraCompiler(engine: Buffer): yara.Compiler {
  yara.initSync({ module: engine });
  return new yara.Compiler();
}

function toSignal({ identifier, metadata }: Match): Signal {
  const getMetadata = (name: string): string | undefined =>
    metadata.find((entry) => entry.identifier.toLowerCase() === name)?.value?.toString();
  const isLowConfidence =
    Number(getMetadata('score')) < MIN_CONFIDENT_SCORE ||
    /^(info|low|medium|suspicious)/i.test(getMetadata('severity') ?? '');
  const [author, description] = [getMetadata('author'), getMetadata('description')?.replace(/\.$/, '')];
  const details = `${author ? `, by ${truncateText(author, 80)}` : ''}${description ? `: ${truncateText(description, 200)}` : ''}`;
  return {
    weight: isLowConfidence ? WEIGHT.strong : WEIGHT.certain,
    reason: `It matches the YARA rule ${truncateText(identifier, 128)}${details}.`,
  };
}

export class YaraRules {
  private readonly scanner: yara.Scanner;

  constructor(engine: Buffer, files: PackFile[]) {
    const compiler = createYaraCompiler(engine);
    files.forEach(({ text }, index) => {
      // One namespace per file, so that identifiers and global rules do not affect other files.
      compiler.newNamespace(`file${index}`);
      compiler.addSource(text);
    });
    this.scanner = compiler.build().scanner();
    compiler.free();
  }

  matchRules(bytes: Buffer): { names: string[]; signals: Signal[] } {
    const { valid, errors, matches } = this.scanner.scan(bytes) as {
      valid: boolean;
      errors: string[];
      matches: Match[];
    };
    if (!valid) throw new Error(errors[0]);
    const topMatches = matches
      .filter(({ isPrivate }) => !isPrivate)
      .map((match) => ({ name: truncateText(match.identifier, 128), sign: toSignal(match) }))
      .sort((a, b) => b.sign.weight - a.sign.weight)
      .slice(0, MAX_REPORTED_MATCHES);
    // Low-confidence rules often match the same trait, so only the first signal has weight.
    const signals = topMatches.map(({ sign: signal }, index) =>
      index === 0 ? signal : { ...signal, weight: WEIGHT.none },
    );
    return { names: topMatches.map(({ name }) => name), signals };
  }
}
