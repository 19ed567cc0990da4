// False alarms of the whole scanner, on real files.
import { relative } from 'node:path';
import { isFinding, type ScanResult } from '../../electron/protocol/events/record.ts';
import { formatPercent, printTable } from '../report.ts';
import { readCorpus } from './benign-corpus.ts';
import { getAddEmberCommand, runScan } from './run-scan.ts';

export function reportBenign(corpus: string, options: { split: string }): void {
  const files = readCorpus(corpus).filter(({ split }) => split === options.split);
  const runs = [false, true].map((withEmber) =>
    runScan(
      files.map(({ path }) => path),
      withEmber ? [getAddEmberCommand()] : [],
    ),
  );
  const groups: Record<string, (result: ScanResult) => boolean> = {
    all: () => true,
    'native code': ({ picket }) => picket.structure?.dotnet === undefined,
    programs: ({ picket }) => picket.structure?.kind === 'program',
  };
  printTable(
    `picket scan on ${new Set(files.map(({ publisher }) => publisher)).size} publishers of the ${options.split} split`,
    Object.entries(groups).flatMap(([group, isInGroup]) =>
      runs.map((run, withEmber) => {
        const verdicts = run.filter(isInGroup).map(({ picket }) => picket.verdict);
        const formatRate = (verdict: string): string => {
          const count = verdicts.filter((otherVerdict) => otherVerdict === verdict).length;
          return `${count} (${formatPercent(count, verdicts.length, 2)})`;
        };
        const rates = {
          malicious: formatRate('malicious'),
          suspicious: formatRate('suspicious'),
          error: formatRate('error'),
        };
        return { files: `${verdicts.length}, ${group}`, 'EMBER pack': withEmber ? 'with' : 'without', ...rates };
      }),
    ),
  );
  for (const { file, picket } of runs[1]!.filter((result) => isFinding(result.picket.verdict)))
    console.log(
      `${picket.verdict} ${relative(corpus, file.path)} ${JSON.stringify(picket.models)} ${picket.reasons[0]}`,
    );
}
