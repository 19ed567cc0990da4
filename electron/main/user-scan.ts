import { spawn, type ChildProcess } from 'node:child_process';
import { EventEmitter } from 'node:events';
import { readJsonLines } from '../instance/json-lines.ts';
import type { Instance } from '../instance/paths.ts';
import { describeError } from '../common/errors.ts';
import type { ScanResult } from '../protocol/events/record.ts';
import {
  sumVerdictCounts,
  createVerdictCounts,
  isIncompleteScan,
  MAX_LISTED_RESULTS,
  VERDICTS,
  type ScanReport,
} from '../protocol/scan.ts';
import { buildCliArguments } from './cli-arguments.ts';

const REPORT_INTERVAL_MS = 150;
const MAX_RESULT_LENGTH = 1024 * 1024;

/** The scan that the user started. It continues while the window is closed, and a new scan replaces it. */
export class UserScan extends EventEmitter<{ report: [ScanReport] }> {
  private report: ScanReport | undefined;
  private child: ChildProcess | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly instance: Instance,
    private readonly nodePath: string,
  ) {
    super();
  }

  /** Does nothing if `paths` is empty. */
  start(paths: string[]): void {
    if (paths.length === 0) return;
    this.stop();
    const report: ScanReport = (this.report = {
      phase: 'running',
      paths,
      verdictCounts: createVerdictCounts(),
      incompleteCount: 0,
      results: [],
    });
    const args = [...buildCliArguments(this.instance, 'scan'), '--json', '--', ...paths];
    const child = (this.child = spawn(this.nodePath, args, {
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
      windowsHide: true,
    }));
    let stderrText = '';
    child.stderr!.setEncoding('utf8').on('data', (text: string) => (stderrText = (stderrText + text).slice(0, 2000)));
    child.on('error', (error) => (stderrText = `The scan could not be started: ${describeError(error)}.`));
    child.on('message', (fileCount: number) => {
      report.total = fileCount;
      this.emitReport();
    });
    child.stdout!.on('error', () => child.kill());
    readJsonLines(child.stdout!, MAX_RESULT_LENGTH, (result) => this.addResult(report, result as ScanResult));
    child.on('close', (_code, signal) => {
      if (this.child !== child) return;
      this.child = undefined;
      report.failure =
        stderrText.replace(/^picket: /gm, '').trim() || (signal ? `The scan was ended (${signal}).` : undefined);
      report.phase = signal || (report.failure && sumVerdictCounts(report.verdictCounts) === 0) ? 'failed' : 'done';
      this.emitReport();
    });
    this.emitReport();
  }

  stop(): void {
    if (!this.child) return;
    this.child.kill();
    this.child = undefined;
    this.report!.phase = 'stopped';
    this.emitReport();
  }

  emitReport(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (!this.report) return;
    const getSortRank = (result: ScanResult): number =>
      VERDICTS.indexOf(isIncompleteScan(result) ? 'error' : result.picket.verdict);
    this.report.results = this.report.results
      .sort((a, b) => getSortRank(a) - getSortRank(b))
      .slice(0, MAX_LISTED_RESULTS);
    this.emit('report', this.report);
  }

  private addResult(report: ScanReport, result: ScanResult): void {
    report.verdictCounts[result.picket.verdict]++;
    if (isIncompleteScan(result)) report.incompleteCount++;
    const shouldList =
      isIncompleteScan(result) ||
      result.picket.verdict !== 'skipped' ||
      result.picket.format ||
      report.paths.includes(result.file.path);
    if (shouldList) report.results.push(result);
    this.timer ??= setTimeout(() => this.emitReport(), REPORT_INTERVAL_MS);
  }
}
