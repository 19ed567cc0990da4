import { useState, type ReactElement } from 'react';
import { formatCount, escapeControlCharacters } from '../../../electron/common/text.ts';
import { SECOND_MS } from '../../../electron/common/time.ts';
import type { ModelUpdate, TrafficView } from '../../../electron/protocol/traffic.ts';
import { Time } from '../../components/display.tsx';
import { Talkers } from './Talkers.tsx';
import { TrafficScores } from './TrafficScores.tsx';
import { useAgentQuery, useTicks } from '../../api/requests.ts';
import { useSession } from '../../api/session.ts';
import './network.css';

const REFRESH_INTERVAL_MS = 2 * SECOND_MS;
const MAX_LISTED_UPDATES = 4;

function formatModelUpdate({
  learned: learnedFrameCount,
  promoted: promotedFrameCount,
  added: addedModelCount,
  dropped: droppedModelCount,
}: ModelUpdate): string {
  const promotionText = promotedFrameCount > 0 ? `, ${promotedFrameCount} of them after probation` : '';
  return `Learned ${formatCount(learnedFrameCount, 'frame')}${promotionText}. Added ${formatCount(addedModelCount, 'model')}${droppedModelCount > 0 ? `, dropped ${droppedModelCount}` : ''}.`;
}

function Ensemble({
  network,
  progress,
  onProbation: pendingConversationCount,
  scores,
  updates,
}: NonNullable<TrafficView['ensemble']>): ReactElement {
  const [hours, setHours] = useState(1);
  return (
    <>
      <section className="card">
        <header>
          <h2>How unusual the traffic is</h2>
          <span className="unknown">Above the line is unusual</span>
          <select aria-label="Period" value={hours} onChange={({ target }) => setHours(Number(target.value))}>
            <option value={1}>Last hour</option>
            <option value={24}>Last 24 hours</option>
          </select>
        </header>
        <TrafficScores scores={scores} hours={hours} />
      </section>
      <section className="card">
        <header>
          <h2>What Picket has learned of {escapeControlCharacters(network)}</h2>
          {pendingConversationCount > 0 && (
            <span className="unknown">{formatCount(pendingConversationCount, 'conversation')} on probation</span>
          )}
        </header>
        {progress < 1 && (
          <>
            <p className="unknown">This network is new. Scans, guessing, floods and beacons are noticed meanwhile.</p>
            <progress aria-label="Learning this network" value={progress} />
          </>
        )}
        <ul className="updates" aria-label="Updates of the models">
          {updates
            .slice(-MAX_LISTED_UPDATES)
            .reverse()
            .map((update, index) => (
              <li key={index}>
                <Time timestamp={new Date(update.time).toISOString()} />
                <span>{formatModelUpdate(update)}</span>
                <span className="unknown">Weights {update.weights.map((weight) => weight.toFixed(2)).join(' ')}</span>
              </li>
            ))}
        </ul>
      </section>
    </>
  );
}

export function NetworkPage(): ReactElement {
  const { value: view, error } = useAgentQuery('traffic', {}, useTicks(REFRESH_INTERVAL_MS));
  const sensor = useSession(({ state }) =>
    state.phase === 'connected' ? state.status.sensors.find(({ name }) => name === 'traffic') : undefined,
  );
  const isSensorEnabled = sensor !== undefined && sensor.state !== 'disabled';
  return (
    <div className="cards network">
      <header className="hero">
        <div>
          <h1>Network</h1>
          <p>{sensor ? `${escapeControlCharacters(sensor.summary)}.` : 'Picket is not monitoring.'}</p>
        </div>
      </header>
      {sensor?.limits
        .filter(({ fix: remediation }) => remediation)
        .map(({ text, fix: remediation }) => (
          <p key={text} className="problem">
            {escapeControlCharacters(text)} <strong>{remediation}</strong>
          </p>
        ))}
      {view?.ensemble && <Ensemble {...view.ensemble} />}
      <section className="card">
        <h2>Who talks to whom</h2>
        {view?.talkers.length ? (
          <Talkers talkers={view.talkers} />
        ) : (
          <p className="unknown">
            {escapeControlCharacters(error ?? (isSensorEnabled ? 'No traffic yet.' : 'Traffic is not being watched.'))}
          </p>
        )}
      </section>
    </div>
  );
}
