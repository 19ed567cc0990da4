import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { FileAnalyzer } from '../../electron/agent/scanner/analyzer.ts';
import {
  loadScannerResources,
  readBundledResources,
  type ScannerResources,
} from '../../electron/agent/scanner/scanner-resources.ts';
import { computeVerdict, type ScanContext } from '../../electron/agent/scanner/verdict.ts';
import type { ScanResult } from '../../electron/protocol/events/record.ts';
import { createTemporaryDirectory } from './temporary-directory.ts';
import { parseLines, runPicket } from './sandbox.ts';

export const shippedResources = loadScannerResources(readBundledResources(false), []);

/** Analyzes `content` and computes its verdict in this process, without the scanner process. */
export async function scanInProcess(
  content: Buffer | string,
  context: Partial<ScanContext> = {},
  resources: ScannerResources = shippedResources,
) {
  const [bytes, path] = [Buffer.from(content), context.path ?? 'sample'];
  const analysis = await new FileAnalyzer(resources).analyzeContent({ bytes, size: bytes.length }, path);
  return computeVerdict(analysis, { ...context, path }, () => undefined);
}

export function createDirectoryWithFiles(files: Record<string, string | Buffer>) {
  const directory = createTemporaryDirectory();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), content);
  }
  return directory;
}

/** Runs CLI commands that need no agent, with a temporary data directory. */
export class CliFixture {
  readonly dataDirectory = createTemporaryDirectory();

  runCli(...args: string[]) {
    return runPicket(['--data', this.dataDirectory, ...args]);
  }

  addContent(name: string, content: string | Buffer) {
    return this.runCli('content', 'add', join(createDirectoryWithFiles({ [name]: content }), name));
  }

  writeSettings(settings: object) {
    writeFileSync(join(this.dataDirectory, 'config.yaml'), JSON.stringify(settings));
  }

  /** Returns the scan results, keyed by file name. */
  async scanPaths(...paths: string[]) {
    const results = parseLines<ScanResult>((await this.runCli('scan', '--json', ...paths)).stdout);
    return Object.fromEntries(results.map((result) => [result.file.name, result]));
  }

  async getVerdicts(...paths: string[]) {
    return Object.fromEntries(
      Object.entries(await this.scanPaths(...paths)).map(([name, { picket }]) => [name, picket.verdict]),
    );
  }
}
