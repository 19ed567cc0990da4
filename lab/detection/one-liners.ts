// Benign shell commands, which should match no rule. They are never executed.
import { ProcessAncestry } from '../../electron/agent/detectors/process-ancestry.ts';
import { SigmaDetector } from '../../electron/agent/detectors/sigma/sigma-detector.ts';
import { parseSysmonEvent } from '../../electron/agent/replay/sysmon.ts';
import type { Alert } from '../../electron/protocol/events/record.ts';
import { requiresTriage, getSeverityRank } from '../../electron/protocol/events/severity.ts';
import { readLines } from '../data.ts';
import { formatPercent, printTable } from '../report.ts';
import { RULE_SETS } from './replays.ts';

/** Returns one `bash -c` start for `line`, and one start for each command in it. */
function toProcessStarts(line: string): [image: string, command: string][] {
  const commands = [line, ...line.split(/[|;&]+|\$\(|`/)].map((command) => command.trim().replace(/^sudo\s+/, ''));
  return [
    ['/bin/bash', `bash -c ${line}`],
    ...commands.map((command): [string, string] => [`/usr/bin/${command.split(' ')[0]!.split('/').at(-1)}`, command]),
  ];
}

interface OneLinerResult {
  rules: string;
  lineCount: number;
  highSeverityCount: number;
  notifyingCount: number;
  alertingCount: number;
}

export function evaluateOneLiners(): OneLinerResult[] {
  const lines = readLines('host/nl2bash-benign-commands/commands.txt.gz');
  return (['built-in', 'built-in and SigmaHQ'] as const).map((rules): OneLinerResult => {
    const detector = new SigmaDetector(RULE_SETS[rules](), new ProcessAncestry());
    const alerts = lines.map((line) =>
      toProcessStarts(line).flatMap(([Image, CommandLine]) =>
        detector.detectAlerts(
          parseSysmonEvent({ EventID: 1, UtcTime: '2027-01-01 12:00', Image, CommandLine, ParentImage: '/bin/bash' })!,
        ),
      ),
    );
    const countLines = (predicate: (alert: Alert) => boolean): number =>
      alerts.filter((lineAlerts) => lineAlerts.some(predicate)).length;
    const highSeverityCount = countLines(({ picket }) => getSeverityRank(picket.severity) >= getSeverityRank('high'));
    return {
      rules,
      lineCount: lines.length,
      highSeverityCount,
      notifyingCount: countLines(requiresTriage),
      alertingCount: countLines(() => true),
    };
  });
}

export function reportOneLiners(): void {
  printTable(
    "NL2Bash's one-liners",
    evaluateOneLiners().map(({ rules, lineCount, highSeverityCount, notifyingCount, alertingCount }) => ({
      rules,
      lines: lineCount,
      'high or above': `${highSeverityCount} (${formatPercent(highSeverityCount, lineCount, 2)})`,
      'would notify': notifyingCount,
      'any alert': alertingCount,
    })),
  );
}
