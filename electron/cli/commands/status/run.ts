import { RpcClient } from '../../../instance/rpc-client.ts';
import { locateInstance } from '../../../instance/paths.ts';
import type { AgentStatus, SensorStatus } from '../../../protocol/status.ts';
import { summarizeAgentState } from '../../../protocol/rpc/ipc.ts';
import { formatInteger, escapeControlCharacters } from '../../../common/text.ts';
import { formatLocalTime } from '../../../common/time.ts';
import { formatFleetRows } from './outbound-rows.ts';
import { exitWhenOutputFails, formatJsonLines, applyColor, writeOutput, type CommonOptions } from '../../output.ts';

const STATE_WIDTH = 11;
const NAME_WIDTH = 12;
const INDENT = ' '.repeat(NAME_WIDTH + STATE_WIDTH + 2);

function formatRow(name: string, state: string, summary: string): string {
  const style = ['running', 'active'].includes(state)
    ? 'green'
    : ['degraded', 'failed', 'retrying'].includes(state)
      ? 'yellow'
      : 'dim';
  return `${name.padEnd(NAME_WIDTH)} ${applyColor(style, state.padEnd(STATE_WIDTH))} ${escapeControlCharacters(summary)}`;
}

export function formatSensorStatus(
  { name, state, summary, backend, lost, problems, limits }: SensorStatus,
  includesRemediation: boolean,
): string[] {
  return [
    formatRow(
      name,
      state,
      backend === 'none' ? summary : `${summary} (${backend}${lost > 0 ? `, ${formatInteger(lost)} lost` : ''})`,
    ),
    ...problems.map((problem) => INDENT + applyColor('yellow', escapeControlCharacters(problem))),
    ...limits.flatMap(({ text, fix }) => [
      INDENT + applyColor('dim', escapeControlCharacters(text)),
      ...(fix && includesRemediation ? [INDENT + applyColor('yellow', `Fix: ${fix}`)] : []),
    ]),
  ];
}

function formatStatus(status: AgentStatus): string {
  const { tone, headline } = summarizeAgentState({ phase: 'connected', status });
  const lines = [
    applyColor(tone === 'calm' ? 'green' : 'yellow', `${headline}.`),
    `Picket ${status.version} has been running since ${formatLocalTime(status.started)} as process ${status.pid}.`,
    ...(status.paused
      ? [
          `${escapeControlCharacters(status.paused.by)} paused it until ${formatLocalTime(status.paused.until)}. To end that: picket resume`,
        ]
      : []),
    ...[...status.problems, ...(status.retention?.notices ?? [])].map((text) =>
      applyColor('yellow', escapeControlCharacters(text)),
    ),
    '',
    ...status.sensors.flatMap((sensor) => formatSensorStatus(sensor, false)),
    formatRow('behaviour', status.learning.state, status.learning.summary),
    ...formatFleetRows(status).map((cells) => formatRow(...cells)),
    '',
    `${'data'.padEnd(NAME_WIDTH)} ${escapeControlCharacters(status.data)}`,
    `${'config'.padEnd(NAME_WIDTH)} ${escapeControlCharacters(status.config)}`,
  ];
  return `${lines.join('\n')}\n`;
}

export async function showStatus(options: CommonOptions): Promise<void> {
  exitWhenOutputFails();
  const instance = locateInstance(options);
  const status = await RpcClient.fetchStatus(instance);
  if (options.json)
    await writeOutput(formatJsonLines([status ?? { running: false, ready: false, pid: null, sensors: [] }]));
  else if (status) await writeOutput(formatStatus(status));
  else if (instance.service) await writeOutput('The Picket service is not running. See: picket service status\n');
  else
    await writeOutput(
      `Picket is not running on ${escapeControlCharacters(instance.data)}. Start the app, or run: picket agent\n`,
    );
}
