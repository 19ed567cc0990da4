import { BellOff, CheckCheck } from 'lucide-react';
import { useEffect, useState, type ReactElement } from 'react';
import { MAX_PAGE_SIZE } from '../../../electron/protocol/history.ts';
import type { IncidentState } from '../../../electron/protocol/incidents.ts';
import type { Alert, Stored } from '../../../electron/protocol/events/record.ts';
import { formatCount } from '../../../electron/common/text.ts';
import { Action, Tabs } from '../../components/controls.tsx';
import { AlertSummary, Empty } from '../../components/display.tsx';
import { Placeholder } from '../../components/Placeholder.tsx';
import { RecordList } from '../../components/RecordList.tsx';
import { useFeed } from '../../api/feed.ts';
import { IncidentDetailsView } from './IncidentDetailsView.tsx';
import { callAgent, useAgentQuery } from '../../api/requests.ts';
import { updateRoute, useIncidentRevision, useSession, useStatus } from '../../api/session.ts';
import './incidents.css';

const ROW_HEIGHT_PX = 88;
const PAGE_SIZE = 100;
const TABS = { open: 'Open', acknowledged: 'Acknowledged', resolved: 'Resolved', all: 'All alerts' };
const EMPTY_MESSAGES = {
  open: [
    'No open incidents',
    'When something looks wrong, it appears here with what happened, why it matters and what to do.',
  ],
  acknowledged: ['None acknowledged', 'An incident that you acknowledge waits here until you resolve it.'],
  resolved: ['None resolved', 'An incident that has been dealt with is kept here.'],
  all: ['No alerts', 'Every alert is listed here, also those that are too small to interrupt you.'],
} as const;

type Tab = keyof typeof TABS;

interface ListProps {
  selectedRecord: Stored<Alert> | undefined;
  onSelect: (alert: Stored) => void;
}

function EmptyIncidentList({ tab, ...loadState }: { tab: Tab; complete: boolean; error?: string }): ReactElement {
  return (
    <Placeholder {...loadState}>
      <Empty Icon={BellOff} title={EMPTY_MESSAGES[tab][0]}>
        {EMPTY_MESSAGES[tab][1]}
      </Empty>
    </Placeholder>
  );
}

/** Selects `firstAlert` only if nothing is selected, so that a new incident cannot replace the one being resolved. */
function useDefaultSelection(firstAlert: Stored | undefined, { selectedRecord, onSelect }: ListProps): void {
  const hasRouteAlert = useSession(({ route }) => route.alert !== undefined);
  useEffect(() => {
    if (firstAlert && !selectedRecord && !hasRouteAlert) onSelect(firstAlert);
  }, [firstAlert, selectedRecord, hasRouteAlert, onSelect]);
}

function IncidentList({ state, ...selectionProps }: ListProps & { state: IncidentState }): ReactElement {
  const [limit, setLimit] = useState(PAGE_SIZE);
  const { value: incidents, error } = useAgentQuery('incidents', { state, limit }, useIncidentRevision());
  const records = incidents?.map(({ alert }) => alert) ?? [];
  useDefaultSelection(records[0], selectionProps);
  if (records.length === 0) return <EmptyIncidentList tab={state} complete={incidents !== undefined} error={error} />;
  return (
    <RecordList
      label="Incidents"
      records={records}
      rowHeight={ROW_HEIGHT_PX}
      selectedRecord={records.find(({ picket }) => picket.incident === selectionProps.selectedRecord?.picket.incident)}
      onSelect={selectionProps.onSelect}
      onNearEnd={() => setLimit(Math.max(limit, Math.min(MAX_PAGE_SIZE, records.length + PAGE_SIZE / 2)))}
    >
      {(_, index) => {
        const { alert, alerts: alertCount } = incidents![index]!;
        return <AlertSummary alert={alert} note={alertCount > 1 && <span>{formatCount(alertCount, 'alert')}</span>} />;
      }}
    </RecordList>
  );
}

function AllAlerts(selectionProps: ListProps): ReactElement {
  const [view, feed] = useFeed({ kind: 'alert' });
  useDefaultSelection(view.records[0], selectionProps);
  if (view.records.length === 0) return <EmptyIncidentList tab="all" {...view} />;
  return (
    <RecordList
      label="Alerts"
      records={view.records}
      rowHeight={ROW_HEIGHT_PX}
      {...selectionProps}
      onNearEnd={feed.loadOlderRecords}
      onAtTop={feed.setAtTop}
    >
      {(alert) => <AlertSummary alert={alert as Alert} note={alert.picket?.exception && <span>Expected</span>} />}
    </RecordList>
  );
}

export function IncidentsPage(): ReactElement {
  const { alert: sequence, section = 'open' } = useSession(({ route }) => route);
  const tab = section as Tab;
  const [selectedRecord, setSelectedRecord] = useState<Stored<Alert>>();
  const openIncidentCount = useStatus(({ attention }) => attention.incidents) ?? 0;
  const maxSequence = useStatus(({ lastAlert }) => lastAlert);
  const isConnected = maxSequence !== undefined;
  // Fetched on its own, because the alert of an old notification may be far down the list.
  useEffect(() => {
    if (sequence === undefined || selectedRecord || !isConnected) return;
    void callAgent('search', { kind: 'alert', after: sequence - 1, before: sequence + 1, limit: 1 }).then(
      ({ records: [routeAlert] }) =>
        routeAlert ? setSelectedRecord(routeAlert as Stored<Alert>) : updateRoute({ alert: undefined }),
      () => updateRoute({ alert: undefined }),
    );
  }, [sequence, selectedRecord, isConnected]);
  const selectAlert = (alert: Stored | undefined, targetTab = tab): void => {
    setSelectedRecord(alert as Stored<Alert> | undefined);
    updateRoute({ alert: alert?.event.sequence, section: targetTab });
  };

  return (
    <div className="page">
      <header className="toolbar">
        <h1>Incidents</h1>
        <Tabs
          label="Which incidents"
          tabs={TABS}
          currentTab={tab}
          onSelect={(nextTab) => selectAlert(undefined, nextTab)}
        />
        {tab === 'open' && openIncidentCount > 1 && (
          <Action
            Icon={CheckCheck}
            run={() =>
              callAgent('review', { state: 'acknowledged', through: maxSequence! }).then(
                (count) => `Acknowledged ${formatCount(count, 'incident')}.`,
              )
            }
          >
            Acknowledge all
          </Action>
        )}
      </header>
      <div className={`split ${selectedRecord ? 'alerts' : ''}`}>
        {tab === 'all' ? (
          <AllAlerts selectedRecord={selectedRecord} onSelect={selectAlert} />
        ) : (
          <IncidentList key={tab} state={tab} selectedRecord={selectedRecord} onSelect={selectAlert} />
        )}
        {selectedRecord && <IncidentDetailsView key={selectedRecord.event.sequence} alert={selectedRecord} />}
      </div>
    </div>
  );
}
