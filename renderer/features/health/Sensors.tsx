import { Activity, FolderOpen, Globe, KeyRound, Network, Power, Terminal, type LucideIcon } from 'lucide-react';
import type { ReactElement } from 'react';
import type { ResourceUsage, SensorStatus } from '../../../electron/protocol/status.ts';
import { formatInteger, formatCount, escapeControlCharacters } from '../../../electron/common/text.ts';

const SENSORS: Record<string, { title: string; Icon: LucideIcon }> = {
  files: { title: 'Files', Icon: FolderOpen },
  processes: { title: 'Programs', Icon: Terminal },
  persistence: { title: 'Start-up', Icon: Power },
  connections: { title: 'Connections', Icon: Globe },
  traffic: { title: 'Traffic', Icon: Network },
  logins: { title: 'Logins', Icon: KeyRound },
};

const STATES: Record<SensorStatus['state'], [label: string, tone: string]> = {
  starting: ['Starting', 'off'],
  running: ['On', 'calm'],
  degraded: ['Partly on', 'warning'],
  failed: ['Failing', 'alert'],
  unavailable: ['Off', 'off'],
  disabled: ['Off', 'off'],
};

function Sensor({
  name,
  state,
  summary,
  backend,
  limits: limitations,
  lost: lostEventCount,
  resourceUsage,
}: SensorStatus & { resourceUsage: ResourceUsage['sensors'][string] | undefined }): ReactElement {
  const { title, Icon } = SENSORS[name] ?? { title: name, Icon: Activity };
  const [label, tone] = STATES[state];
  const permanentLimitations = limitations.filter(({ fix: remediation }) => !remediation);
  return (
    <section className="card part">
      <header>
        <Icon size={17} />
        <h2>{title}</h2>
        <span className={`phase tone-${tone}`}>{label}</span>
      </header>
      <p>{escapeControlCharacters(summary)}</p>
      {backend !== 'none' && (
        <dl className="figures">
          <div>
            <dt>Back end</dt>
            <dd>{backend}</dd>
          </div>
          <div>
            <dt>Lost</dt>
            <dd>{formatInteger(lostEventCount)}</dd>
          </div>
          <div title="The time spent on detecting and storing its events, since Picket started">
            <dt>Cost</dt>
            <dd>
              {(resourceUsage?.seconds ?? 0).toFixed(2)} s for {formatCount(resourceUsage?.events ?? 0, 'event')}
            </dd>
          </div>
        </dl>
      )}
      {limitations.map(
        ({ text, fix: remediation }) =>
          remediation && (
            <p key={text} className="fixable">
              {escapeControlCharacters(text)} <strong>{remediation}</strong>
            </p>
          ),
      )}
      {permanentLimitations.length > 0 && (
        <details>
          <summary>What it cannot see</summary>
          {permanentLimitations.map(({ text }) => (
            <p key={text}>{escapeControlCharacters(text)}</p>
          ))}
        </details>
      )}
    </section>
  );
}

export function Sensors({
  sensors,
  resourceUsage,
}: {
  sensors: SensorStatus[];
  resourceUsage: ResourceUsage | undefined;
}): ReactElement {
  return (
    <div className="coverage">
      {sensors.map((sensor) => (
        <Sensor key={sensor.name} {...sensor} resourceUsage={resourceUsage?.sensors[sensor.name]} />
      ))}
    </div>
  );
}
