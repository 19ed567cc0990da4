import { FilePlus, FileSearch, FolderOpen, Square } from 'lucide-react';
import { useState, type ReactElement } from 'react';
import { isFinding, type ScanResult, type Verdict } from '../../../electron/protocol/events/record.ts';
import type { QuarantineTarget } from '../../../electron/protocol/response.ts';
import {
  sumVerdictCounts,
  isIncompleteScan,
  MAX_LISTED_RESULTS,
  formatScanProgress,
  formatVerdictCounts,
  type ScanReport,
} from '../../../electron/protocol/scan.ts';
import { formatCount, escapeControlCharacters } from '../../../electron/common/text.ts';
import { useLocatedFiles } from '../../api/file-states.ts';
import { Empty } from '../../components/display.tsx';
import { RecordDetail } from '../../components/RecordDetail.tsx';
import { FileActions } from '../../components/responses.tsx';
import { runTask, runUserAction } from '../../api/requests.ts';
import { useSession } from '../../api/session.ts';
import './scan.css';

const TONES: Record<Verdict, string> = {
  malicious: 'alert',
  suspicious: 'warning',
  error: 'warning',
  clean: 'calm',
  skipped: 'off',
};

function describeIncompleteScans(fileCount: number): string {
  return `${formatCount(fileCount, 'file')} could not be fully examined`;
}

function getHeadline({ phase, verdictCounts, total: totalCount, incompleteCount, failure }: ScanReport): {
  text: string;
  tone: string;
} {
  const [scannedCount, flaggedCount] = [
    sumVerdictCounts(verdictCounts),
    verdictCounts.malicious + verdictCounts.suspicious,
  ];
  if (phase === 'running') return { text: formatScanProgress(verdictCounts, totalCount), tone: 'off' };
  if (phase === 'failed') return { text: 'The scan failed', tone: 'warning' };
  if (phase === 'stopped')
    return { text: `Stopped after ${formatCount(scannedCount, 'file')}`, tone: flaggedCount > 0 ? 'alert' : 'off' };
  if (flaggedCount > 0)
    return {
      text: `${formatCount(flaggedCount, 'file')} may be harmful`,
      tone: verdictCounts.malicious > 0 ? 'alert' : 'warning',
    };
  if (incompleteCount > 0) return { text: describeIncompleteScans(incompleteCount), tone: 'warning' };
  if (failure) return { text: 'The scan was not complete', tone: 'warning' };
  return verdictCounts.clean > 0
    ? { text: 'Nothing harmful was found', tone: 'calm' }
    : { text: 'Picket could judge nothing here', tone: 'off' };
}

function Summary({ report }: { report: ScanReport }): ReactElement {
  const { phase, paths, verdictCounts, total: totalCount, results, failure, incompleteCount } = report;
  const { text, tone } = getHeadline(report);
  const otherPathsText = paths.length > 1 ? ` and ${paths.length - 1} more` : '';
  return (
    <div className={`scan-summary tone-${tone}`}>
      <h2 role="status">{text}</h2>
      <span className="subject">{escapeControlCharacters(paths[0]! + otherPathsText)}</span>
      {phase === 'running' && (
        <progress
          aria-label="Progress"
          value={totalCount ? sumVerdictCounts(verdictCounts) : undefined}
          max={totalCount}
        />
      )}
      <span className="meta">
        {formatVerdictCounts(verdictCounts)}
        {results.length === MAX_LISTED_RESULTS && `. The list shows the ${MAX_LISTED_RESULTS} that matter most.`}
      </span>
      {incompleteCount > 0 && text !== describeIncompleteScans(incompleteCount) && (
        <p>{describeIncompleteScans(incompleteCount)}.</p>
      )}
      {failure && <p role="alert">{escapeControlCharacters(failure)}</p>}
    </div>
  );
}

function ResultActions({ path, sha256 }: QuarantineTarget): ReactElement {
  const [file] = useLocatedFiles([{ path, sha256 }]);
  return <FileActions file={file!} isProgram />;
}

function getAdvice(result: ScanResult): string | undefined {
  if (isFinding(result.picket.verdict))
    return 'Do not open it unless you trust where it came from. If you did not put it there, delete it.';
  return isIncompleteScan(result)
    ? 'Picket cannot say whether it is safe. Open it only if you trust where it came from.'
    : undefined;
}

function Results({ results }: { results: ScanResult[] }): ReactElement {
  const [selectedPath, setSelectedPath] = useState<string>();
  const selectedResult = results.find(({ file }) => file.path === selectedPath) ?? results[0]!;
  const { path, hash } = selectedResult.file;
  return (
    <div className="split alerts">
      <ul className="scan-results" aria-label="Results">
        {results.map(({ file, picket }, index) => (
          <li key={index}>
            <button aria-current={file === selectedResult.file} onClick={() => setSelectedPath(file.path)}>
              <span className="alert-summary">
                <strong>{escapeControlCharacters(file.name)}</strong>
                <span className="subject">{escapeControlCharacters(file.path)}</span>
              </span>
              {isIncompleteScan(results[index]!) ? (
                <span className="badge tone-warning">not examined</span>
              ) : (
                <span className={`badge tone-${TONES[picket.verdict]}`}>{picket.verdict}</span>
              )}
            </button>
          </li>
        ))}
      </ul>
      <RecordDetail
        record={{ ...selectedResult, picket: { ...selectedResult.picket, advice: getAdvice(selectedResult) } }}
        actions={
          isFinding(selectedResult.picket.verdict) &&
          hash && <ResultActions key={path} path={path} sha256={hash.sha256} />
        }
      />
    </div>
  );
}

export function ScanPage(): ReactElement {
  const report = useSession((session) => session.scanReport);
  const openPathChooser = (pathKind: 'files' | 'directories'): void =>
    void runUserAction(() => runTask('chooseAndScan', { pathKind }));
  return (
    <div className="page">
      <header className="toolbar">
        <h1>Scan</h1>
        {report?.phase === 'running' && (
          <button className="button" onClick={() => void runUserAction(() => runTask('stopScan', {}))}>
            <Square size={13} />
            Stop
          </button>
        )}
        <button className="button" onClick={() => openPathChooser('files')}>
          <FilePlus size={15} />
          Choose files
        </button>
        <button className="button" onClick={() => openPathChooser('directories')}>
          <FolderOpen size={15} />
          Choose a folder
        </button>
      </header>
      {report ? (
        <Summary report={report} />
      ) : (
        <Empty Icon={FileSearch} title="Drop files or folders here">
          Picket checks programs, scripts and zip archives without running them. Nothing leaves this computer.
        </Empty>
      )}
      {report && report.results.length > 0 && <Results results={report.results} />}
    </div>
  );
}
