import { ArrowDownLeft, ArrowUpRight } from 'lucide-react';
import type { ReactElement } from 'react';
import { formatEndpoint, formatInteger, escapeControlCharacters } from '../../../electron/common/text.ts';
import type { Talker } from '../../../electron/protocol/traffic.ts';
import { navigateToRoute } from '../../api/session.ts';

const UNITS = ['B', 'kB', 'MB', 'GB', 'TB'];

function formatByteSize(byteCount: number): string {
  const exponent = Math.min(UNITS.length - 1, Math.floor(Math.log10(Math.max(1, byteCount)) / 3));
  return `${(byteCount / 1000 ** exponent).toFixed(exponent === 0 ? 0 : 1)} ${UNITS[exponent]}`;
}

function Row({ talker }: { talker: Talker }): ReactElement {
  const {
    client,
    server,
    port,
    transport,
    direction,
    program: processName,
    packets: packetCount,
    bytes: byteCount,
    score,
  } = talker;
  const peer = direction === 'ingress' ? client : server;
  return (
    <tr>
      <td className="program">
        {direction === 'ingress' && <ArrowDownLeft size={15} aria-label="Incoming" />}
        {direction === 'egress' && <ArrowUpRight size={15} aria-label="Outgoing" />}
        {processName ? escapeControlCharacters(processName) : <span className="unknown">Not known</span>}
      </td>
      <td className="address">{client}</td>
      <td className="address">
        {formatEndpoint({ ip: server, port: port || undefined })} <span className="unknown">{transport}</span>
      </td>
      <td className="number">{packetCount !== undefined && formatInteger(packetCount)}</td>
      <td className="number">{byteCount !== undefined && formatByteSize(byteCount)}</td>
      <td className="number">
        {score !== undefined && (score > 0.5 ? <span className="badge tone-warning">Unusual</span> : score.toFixed(2))}
      </td>
      <td className="number">
        <button
          aria-label={`History of ${peer}`}
          onClick={() => navigateToRoute({ page: 'history', query: `"${peer}"` })}
        >
          History
        </button>
      </td>
    </tr>
  );
}

export function Talkers({ talkers }: { talkers: Talker[] }): ReactElement {
  return (
    <table aria-label="Who talks to whom">
      <thead>
        <tr>
          <th>Program</th>
          <th>From</th>
          <th>To</th>
          <th className="number">Packets</th>
          <th className="number">Data</th>
          <th className="number">Score</th>
          <th aria-label="Links" />
        </tr>
      </thead>
      <tbody>
        {talkers.map((talker, index) => (
          <Row key={index} talker={talker} />
        ))}
      </tbody>
    </table>
  );
}
