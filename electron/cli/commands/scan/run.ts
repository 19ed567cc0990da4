import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { ContentStore } from '../../../agent/content/content-store.ts';
import type { FileAnalysis } from '../../../agent/scanner/file-analysis.ts';
import { createScanResult } from '../../../agent/scanner/scan-result.ts';
import { countTargets, iterateTargets, type ScanTarget } from '../../../agent/scanner/scan-targets.ts';
import { ScannerPool } from '../../../agent/scanner/scanner-pool.ts';
import { shouldScanAllFiles } from '../../../agent/scanner/scanner.ts';
import { applySystemTrust } from '../../../agent/scanner/system-trust.ts';
import { computeVerdict, type AllowList } from '../../../agent/scanner/verdict.ts';
import { canOpenData } from '../../../instance/ownership.ts';
import { locateInstance, type Instance } from '../../../instance/paths.ts';
import { type ScanResult, type Verdict } from '../../../protocol/events/record.ts';
import {
  sumVerdictCounts,
  createVerdictCounts,
  formatScanProgress,
  formatVerdictCounts,
} from '../../../protocol/scan.ts';
import { formatCount, escapeControlCharacters } from '../../../common/text.ts';
import {
  EXIT_CODE,
  exitWhenOutputFails,
  formatJsonLines,
  applyColor,
  writeOutput,
  ProgressLine,
  type CommonOptions,
  type Style,
} from '../../output.ts';

const MAX_PENDING_RESULTS = 4096;
const PRINT_INTERVAL_MS = 50;
const STYLES: Record<Verdict, Style> = {
  malicious: 'red',
  suspicious: 'yellow',
  error: 'yellow',
  clean: 'green',
  skipped: 'dim',
};

type AnalyzedTarget = ScanTarget & { analysis: FileAnalysis };

/** Yields batches of results in traversal order. */
async function* analyzeTargets(
  paths: string[],
  scansAllFiles: boolean,
  pool: ScannerPool,
): AsyncGenerator<AnalyzedTarget[]> {
  const pendingTargets: { target: ScanTarget; completion?: Promise<unknown> }[] = [];
  const dequeueCompleted = (): AnalyzedTarget[] => {
    const firstPendingIndex = pendingTargets.findIndex(({ target }) => !target.analysis);
    return pendingTargets
      .splice(0, firstPendingIndex < 0 ? pendingTargets.length : firstPendingIndex)
      .map(({ target }) => target as AnalyzedTarget);
  };
  let lastBatchTime = performance.now();
  for (const path of paths) {
    for (const target of iterateTargets(path, scansAllFiles)) {
      const submission = target.analysis
        ? undefined
        : await pool.submitFile({ path: target.path, followLink: target.isExplicit }, target.size!);
      pendingTargets.push({
        target,
        completion: submission?.pendingAnalysis.then(
          (analysis) => (target.analysis = applySystemTrust(analysis, target.path)),
        ),
      });
      if (pendingTargets.length < MAX_PENDING_RESULTS && performance.now() - lastBatchTime < PRINT_INTERVAL_MS)
        continue;
      await (pendingTargets.length < MAX_PENDING_RESULTS ? yieldToEvents() : pendingTargets[0]!.completion);
      yield dequeueCompleted();
      lastBatchTime = performance.now();
    }
  }
  while (pendingTargets.length > 0) {
    await pendingTargets[0]!.completion;
    yield dequeueCompleted();
  }
}

/** Most scans have no configuration, and the YAML parser takes as long to load as a file takes to scan. */
async function loadAllowList(instance: Instance): Promise<AllowList> {
  if (!instance.isConfigRequired && !canOpenData(instance))
    return (await import('../../../agent/service/shared-allow-list.ts')).readSharedAllowList(instance);
  if (!instance.isConfigRequired && ![instance.config, instance.policy].some(existsSync)) return () => undefined;
  const [{ loadConfig }, { createAllowList }] = await Promise.all([
    import('../../../agent/config/config.ts'),
    import('../../../agent/scanner/allow-list.ts'),
  ]);
  return createAllowList(loadConfig(instance).scan.allow);
}

function formatScanResult(
  { file, picket: { verdict, reasons, incomplete, family } }: ScanResult,
  isExplicit: boolean,
): string {
  // A file in a directory is listed only if it could hold a program.
  if (verdict === 'skipped' && !isExplicit && !incomplete) return '';
  const publisher = file.code_signature?.trusted
    ? applyColor('dim', `  (${escapeControlCharacters(file.code_signature.subject_name!)})`)
    : '';
  const explanation =
    verdict === 'clean' && !isExplicit && !family
      ? []
      : reasons.map((reason) => `${' '.repeat(12)}${escapeControlCharacters(reason)}\n`);
  return `${applyColor(verdict === 'skipped' && incomplete ? 'yellow' : STYLES[verdict], verdict.padEnd(10))}  ${escapeControlCharacters(file.path)}${publisher}\n${explanation.join('')}`;
}

export async function scanPaths(inputPaths: string[], options: CommonOptions): Promise<void> {
  exitWhenOutputFails();
  const { json } = options;
  const paths = inputPaths.map((path) => resolve(path));
  const instance = locateInstance(options);
  // After su or in a service, the home directory can belong to another user.
  const content = new ContentStore(instance.content, options.data === undefined);
  const pool = new ScannerPool(content);
  for (const problem of content.problems) console.error(`picket: ${escapeControlCharacters(problem)}`);
  const abortController = new AbortController();
  const [verdictCounts, progress] = [createVerdictCounts(), new ProgressLine(!json)];
  let targetCount: number | undefined;
  let incompleteCount = 0;
  // The window's main process listens for the count.
  if (process.send || (!json && process.stderr.isTTY)) {
    void countTargets(paths, abortController.signal).then((count) => {
      targetCount = count;
      if (!abortController.signal.aborted) process.send?.(count);
    });
  }

  try {
    const isAllowed = await loadAllowList(instance);
    for await (const batch of analyzeTargets(paths, shouldScanAllFiles(content), pool)) {
      const results = batch.map((target) =>
        createScanResult(computeVerdict(target.analysis, target, isAllowed), target),
      );
      for (const { picket } of results) verdictCounts[picket.verdict]++;
      incompleteCount += results.filter(({ picket }) => picket.incomplete).length;
      const text = json
        ? formatJsonLines(results)
        : results.map((result, index) => formatScanResult(result, batch[index]!.isExplicit)).join('');
      if (text) progress.clear();
      await writeOutput(text);
      progress.showText(formatScanProgress(verdictCounts, targetCount));
    }
  } finally {
    abortController.abort();
    pool.close();
    progress.clear();
  }
  if (incompleteCount > 0 || content.problems.length > 0) process.exitCode = EXIT_CODE.error;
  if (verdictCounts.malicious + verdictCounts.suspicious > 0) process.exitCode = EXIT_CODE.findings;
  if (json) return;
  await writeOutput(
    `\n${formatCount(sumVerdictCounts(verdictCounts), 'file')}${sumVerdictCounts(verdictCounts) > 0 ? `: ${formatVerdictCounts(verdictCounts)}` : ''}.\n`,
  );
  if (incompleteCount > 0) {
    const subject = `${formatCount(incompleteCount, 'file')} ${incompleteCount === 1 ? 'was' : 'were'}`;
    await writeOutput(`${applyColor('yellow', `${subject} not fully examined, and may hold something harmful.`)}\n`);
  }
}
