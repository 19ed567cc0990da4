import type { ReactElement } from 'react';
import type { ResourceUsage } from '../../../electron/protocol/status.ts';
import { formatInteger } from '../../../electron/common/text.ts';
import { SECOND_MS } from '../../../electron/common/time.ts';
import { Problems } from '../../components/display.tsx';
import { Checks } from './Checks.tsx';
import { Sensors } from './Sensors.tsx';
import { useAgentQuery, useTicks } from '../../api/requests.ts';
import { useStatus } from '../../api/session.ts';
import { RetentionNotices } from '../../components/RetentionNotices.tsx';
import './health.css';

const REFRESH_INTERVAL_MS = 3 * SECOND_MS;

const formatMegabytes = (byteCount: number): string => `${formatInteger(Math.ceil(byteCount / 2 ** 20))}\u00a0MB`;

function formatResourceUsage({ seconds, processorSeconds, memoryBytes, historyBytes }: ResourceUsage): string {
  const cpuPercent = ((100 * processorSeconds) / seconds).toFixed(1);
  return `The agent has used ${cpuPercent}% of a processor core since it started, and holds ${formatMegabytes(memoryBytes)} of memory. The history takes ${formatMegabytes(historyBytes)}.`;
}

export function HealthPage(): ReactElement {
  const status = useStatus((agentStatus) => agentStatus);
  const { value: resourceUsage } = useAgentQuery('cost', {}, useTicks(REFRESH_INTERVAL_MS));
  return (
    <div className="cards">
      <header className="hero">
        <div>
          <h1>Health</h1>
          <p>{status ? resourceUsage && formatResourceUsage(resourceUsage) : 'Picket is not monitoring.'}</p>
        </div>
      </header>
      <Problems />
      <RetentionNotices />
      {status && <Sensors sensors={status.sensors} resourceUsage={resourceUsage} />}
      <Checks isAdministrator={status?.administrator ?? true} />
    </div>
  );
}
