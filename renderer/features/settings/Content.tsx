import { Trash2 } from 'lucide-react';
import { useState, type ReactElement } from 'react';
import type { PackReport } from '../../../electron/protocol/content.ts';
import { formatInteger, formatCount, escapeControlCharacters } from '../../../electron/common/text.ts';
import { Action, Row } from '../../components/controls.tsx';
import { DATE_TIME_FORMAT } from '../../components/display.tsx';
import { callAgent, runTask } from '../../api/requests.ts';
import { useStatus } from '../../api/session.ts';
import { FlagField } from './fields.tsx';
import type { LoadedSettings } from './use-settings.ts';

const MAX_LISTED_PROBLEMS = 100;

type ReportListener = (reports: PackReport[]) => void;

/** Throws if a pack has problems, so that the toast shows an error and stays until it is dismissed. */
function summarizeReports(reports: PackReport[], outcome: string): string {
  const problems = reports.flatMap((report) => report.problems);
  if (problems.length > 0)
    throw new Error(
      `${outcome}, with ${formatCount(problems.length, 'problem')}. ${problems.length > 1 ? 'The first: ' : ''}${problems[0]}`,
    );
  return `${outcome}.`;
}

async function addPack(pathKind: 'file' | 'directory', onReports: ReportListener): Promise<string | null> {
  const path = await runTask('choosePath', { pathKind });
  if (!path) return null;
  const reports = (await runTask('addContent', { path })) as PackReport[];
  onReports(reports);
  return summarizeReports(reports, `Added ${path}`);
}

async function downloadPacks(onReports?: ReportListener): Promise<string> {
  const reports = (await runTask('updateContent', {})) as PackReport[];
  onReports?.(reports);
  if (reports.length === 0) throw new Error('Nothing was downloaded, because updates.packs names no pack.');
  return summarizeReports(reports, 'The public packs are up to date');
}

export const updateContent = (): Promise<string> => downloadPacks();

function formatCounts(counts: PackReport['counts']): string {
  return Object.entries(counts)
    .map(([kind, count]) => `${kind}: ${formatInteger(count)}`)
    .join(', ');
}

function PackProblems({ name, problems }: PackReport): ReactElement {
  return (
    <section className="problem pack-problems" aria-label={`Problems in ${name}`}>
      <strong>
        {name} has {formatCount(problems.length, 'problem')}
      </strong>
      {problems.slice(0, MAX_LISTED_PROBLEMS).map((problem, index) => (
        <p key={index}>{escapeControlCharacters(problem)}</p>
      ))}
      {problems.length > MAX_LISTED_PROBLEMS && <p>For the rest, add it again with: picket content add --json</p>}
    </section>
  );
}

export function Content({ settings }: { settings: LoadedSettings }): ReactElement {
  const packs = useStatus(({ content }) => content) ?? [];
  const [reports, setReports] = useState<PackReport[]>([]);
  const lockReason = settings.getLockReason();
  const isDisabled = Boolean(lockReason);
  return (
    <>
      <section className="card rows" aria-label="Public packs">
        <FlagField
          settings={settings}
          name="updates.content"
          title="Keep the public packs up to date"
          detail="SigmaHQ's rules and the EMBER2024 model, from their publishers."
        />
        <Row title="Or download them once" lockReason={lockReason}>
          <Action disabled={isDisabled} run={() => downloadPacks(setReports)}>
            Download now
          </Action>
        </Row>
      </section>
      <section className="card rows" aria-label="Content packs">
        <Row
          title="Content packs"
          detail={
            packs.length > 0
              ? 'Rules, threat lists, models and families.'
              : 'There are none. Add Sigma or YARA rules, or a threat list.'
          }
          lockReason={lockReason}
        >
          {(['file', 'directory'] as const).map((pathKind) => (
            <Action key={pathKind} disabled={isDisabled} run={() => addPack(pathKind, setReports)}>
              Add a {pathKind === 'file' ? 'file' : 'folder'}…
            </Action>
          ))}
        </Row>
        {packs.map(({ name, added: addedTime, counts }) => (
          <Row
            key={name}
            title={name}
            detail={`${formatCounts(counts)}. Added ${DATE_TIME_FORMAT.format(new Date(addedTime))}.`}
          >
            <Action
              Icon={Trash2}
              variant="small"
              label={`Remove ${name}`}
              disabled={isDisabled}
              dialog={{
                title: `Remove ${name}?`,
                body: `This deletes Picket's copy of the pack (${formatCounts(counts)}). Picket will no longer find what only this pack knows.`,
                confirmLabel: 'Remove',
                isDestructive: true,
              }}
              run={() => callAgent('removeContent', { name })}
            >
              Remove
            </Action>
          </Row>
        ))}
      </section>
      {reports
        .filter(({ name, problems }) => problems.length > 0 && packs.some((pack) => pack.name === name))
        .map((report) => (
          <PackProblems key={report.name} {...report} />
        ))}
    </>
  );
}
