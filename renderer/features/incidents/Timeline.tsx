import { useState, type FormEvent, type ReactElement } from 'react';
import { MAX_NOTE_LENGTH, type IncidentDetails } from '../../../electron/protocol/incidents.ts';
import { buildTimeline } from '../../../electron/protocol/record-display.ts';
import { isAlert } from '../../../electron/protocol/events/record.ts';
import { Explanation } from '../../components/Explanation.tsx';
import { RecordRow } from '../../components/RecordRow.tsx';
import { runUserAction, callAgent } from '../../api/requests.ts';
import { navigateToRoute } from '../../api/session.ts';

const MAX_TIMELINE_ROWS = 40;

function NoteForm({ incident }: { incident: string }): ReactElement {
  const [text, setText] = useState('');
  const handleSubmit = (event: FormEvent): void => {
    event.preventDefault();
    void runUserAction(() => callAgent('note', { incident, text: text.trim() })).then(
      (hasSucceeded) => hasSucceeded && setText(''),
    );
  };
  return (
    <form className="inline-form" onSubmit={handleSubmit}>
      <input
        aria-label="Note"
        placeholder="What did you find, or do?"
        maxLength={MAX_NOTE_LENGTH}
        value={text}
        onChange={({ target }) => setText(target.value)}
      />
      <button className="button" disabled={!text.trim()}>
        Add a note
      </button>
    </form>
  );
}

/** Shows the incident's first `MAX_TIMELINE_ROWS` records, and all its reviews, notes and responses. */
export function Timeline({ incidentDetails }: { incidentDetails: IncidentDetails }): ReactElement {
  const [expandedSequence, setExpandedSequence] = useState<number>();
  const allRecords = buildTimeline(incidentDetails);
  const visibleRecords = allRecords.filter(
    (record, index) => index < MAX_TIMELINE_ROWS || incidentDetails.log.includes(record),
  );
  return (
    <section>
      <h3>What happened</h3>
      <ol className="timeline">
        {visibleRecords.map((record) => {
          const { sequence } = record.event;
          return (
            <li key={sequence} className={isAlert(record) ? 'alerted' : undefined}>
              <button
                aria-expanded={sequence === expandedSequence}
                onClick={() => setExpandedSequence(sequence === expandedSequence ? undefined : sequence)}
              >
                <RecordRow record={record} />
              </button>
              {sequence === expandedSequence && (
                <div>
                  <Explanation record={record} />
                </div>
              )}
            </li>
          );
        })}
      </ol>
      {(visibleRecords.length < allRecords.length || !incidentDetails.complete) && (
        <button
          className="button small"
          onClick={() => navigateToRoute({ page: 'history', query: incidentDetails.query })}
        >
          There is more in the history
        </button>
      )}
      <NoteForm incident={incidentDetails.incident} />
    </section>
  );
}
