import { DETECTORS } from '../../../electron/protocol/detectors.ts';
import { ChevronRight } from 'lucide-react';
import { useState, type ReactElement } from 'react';
import type { Alert, Stored } from '../../../electron/protocol/events/record.ts';
import { formatCount, escapeControlCharacters } from '../../../electron/common/text.ts';
import { Explanation } from '../../components/Explanation.tsx';
import { SeverityBadge } from '../../components/display.tsx';

const INITIAL_ALERT_COUNT = 12;
const MAX_AUTO_EXPANDED_ALERTS = 2;

function Item({ alert, isInitiallyOpen }: { alert: Alert; isInitiallyOpen: boolean }): ReactElement {
  const [isOpen, setIsOpen] = useState(isInitiallyOpen);
  return (
    <details className="alert-item" open={isOpen} onToggle={({ currentTarget }) => setIsOpen(currentTarget.open)}>
      <summary>
        <ChevronRight size={15} />
        <span>
          <strong>{DETECTORS[alert.picket.detector].displayName}</strong>
          {escapeControlCharacters(alert.message)}
        </span>
        <SeverityBadge severity={alert.picket.severity} />
      </summary>
      {isOpen && (
        <div>
          <Explanation record={alert} isCompact />
        </div>
      )}
    </details>
  );
}

/** Lists each alert's reasons. The alert whose sequence number is `selectedSequence` starts expanded. */
export function AlertList({
  alerts,
  selectedSequence,
}: {
  alerts: Stored<Alert>[];
  selectedSequence: number;
}): ReactElement {
  const [shouldShowAll, setShouldShowAll] = useState(false);
  const visibleAlerts = alerts.filter(
    ({ event }, index) => shouldShowAll || index < INITIAL_ALERT_COUNT || event.sequence === selectedSequence,
  );
  return (
    <section>
      <h3>Why it matters</h3>
      {visibleAlerts.map((alert) => (
        <Item
          key={alert.event.sequence}
          alert={alert}
          isInitiallyOpen={alert.event.sequence === selectedSequence || alerts.length <= MAX_AUTO_EXPANDED_ALERTS}
        />
      ))}
      {visibleAlerts.length < alerts.length && (
        <button className="button small" onClick={() => setShouldShowAll(true)}>
          Show {formatCount(alerts.length - visibleAlerts.length, 'more alert')}
        </button>
      )}
    </section>
  );
}
