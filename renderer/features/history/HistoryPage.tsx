import { ArrowLeft, BookOpen, Download, Radio, Search, SearchX, ZoomOut } from 'lucide-react';
import { useEffect, useState, type ReactElement } from 'react';
import type { HistoryFilter } from '../../../electron/protocol/history.ts';
import { MAX_QUERY_LENGTH } from '../../../electron/protocol/query.ts';
import { isAlert, type Stored } from '../../../electron/protocol/events/record.ts';
import { formatCount } from '../../../electron/common/text.ts';
import { Action } from '../../components/controls.tsx';
import { Empty } from '../../components/display.tsx';
import { Placeholder } from '../../components/Placeholder.tsx';
import { RecordDetail } from '../../components/RecordDetail.tsx';
import { RecordList } from '../../components/RecordList.tsx';
import { RecordRow } from '../../components/RecordRow.tsx';
import { useFeed } from '../../api/feed.ts';
import { Histogram, createRangeFormat } from './Histogram.tsx';
import { ANY_TIME, listPeriods, type Period } from './periods.ts';
import { SavedSearches, SaveSearch } from './SavedSearches.tsx';
import { runTask } from '../../api/requests.ts';
import { goBack, navigateToRoute, updateRoute, useSession } from '../../api/session.ts';
import './history.css';

const ROW_HEIGHT_PX = 36;
const SEARCH_DEBOUNCE_MS = 150;
const FILTERS_BY_LABEL: Record<string, HistoryFilter> = {
  Everything: {},
  Programs: { category: 'process' },
  Files: { category: 'file' },
  Network: { category: 'network' },
  Logins: { category: 'authentication' },
  Scans: { category: 'malware' },
  Alerts: { kind: 'alert' },
  'Picket itself': { category: 'host' },
};
const FORMATS = [
  ['csv', 'CSV'],
  ['jsonl', 'JSON Lines'],
] as const;

function Results({ filter, isLive }: { filter: HistoryFilter; isLive: boolean }): ReactElement {
  const [view, feed] = useFeed(filter, isLive);
  const [selectedRecord, setSelectedRecord] = useState<Stored>();
  if (view.records.length === 0) {
    return (
      <Placeholder {...view}>
        <Empty Icon={SearchX} title="Nothing matches">
          Try fewer words or a longer time. Words can be joined with OR, or left out with NOT.
        </Empty>
      </Placeholder>
    );
  }
  const incidentButton = selectedRecord && isAlert(selectedRecord) && (
    <button
      className="button"
      onClick={() => navigateToRoute({ page: 'incidents', section: 'all', alert: selectedRecord.event.sequence })}
    >
      <BookOpen size={15} />
      Open the incident
    </button>
  );
  return (
    <div className={`split history ${selectedRecord ? 'with-detail' : ''}`}>
      <RecordList
        label="History"
        records={view.records}
        rowHeight={ROW_HEIGHT_PX}
        selectedRecord={selectedRecord}
        onSelect={setSelectedRecord}
        onNearEnd={feed.loadOlderRecords}
        onAtTop={feed.setAtTop}
      >
        {(record) => <RecordRow record={record} />}
      </RecordList>
      {selectedRecord && (
        <RecordDetail record={selectedRecord} actions={incidentButton} onClose={() => setSelectedRecord(undefined)} />
      )}
    </div>
  );
}

export function HistoryPage(): ReactElement {
  const { query = '', section: kind = 'Everything' } = useSession(({ route }) => route);
  const hasInitialQuery = useState(query !== '')[0];
  const [inputText, setInputText] = useState(query);
  /** A stack: the selected period, then each zoom level. */
  const [periods, setPeriods] = useState<Period[]>([ANY_TIME]);
  const [isLive, setIsLive] = useState(true);
  useEffect(() => {
    const timer = setTimeout(() => updateRoute({ query: inputText }), SEARCH_DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [inputText]);
  const { name, ...timeRange } = periods.at(-1)!;
  const filter = { ...FILTERS_BY_LABEL[kind], query, ...timeRange };
  const periodOptions = listPeriods(useSession(({ now }) => now));

  return (
    <div className="page">
      <header className="toolbar joined">
        {hasInitialQuery && (
          <button className="icon" aria-label="Back" data-repeatable onClick={goBack}>
            <ArrowLeft size={18} />
          </button>
        )}
        <h1>History</h1>
        <label className="search">
          <Search size={16} />
          <input
            type="search"
            aria-label="Search the history"
            placeholder="Search, or try process:curl or path:Downloads"
            maxLength={MAX_QUERY_LENGTH}
            value={inputText}
            onChange={({ target }) => setInputText(target.value)}
            autoFocus
          />
        </label>
        <SaveSearch search={{ query, kind }} />
      </header>
      <div className="filters">
        <select
          aria-label="Kind of record"
          value={kind}
          onChange={({ target }) => updateRoute({ section: target.value })}
        >
          {Object.keys(FILTERS_BY_LABEL).map((optionLabel) => (
            <option key={optionLabel}>{optionLabel}</option>
          ))}
        </select>
        <select
          aria-label="Time span"
          value={name}
          onChange={({ target }) =>
            setPeriods(listPeriods(Date.now()).filter((period) => period.name === target.value))
          }
        >
          {[...new Set([...periodOptions.map((period) => period.name), name])].map((optionLabel) => (
            <option key={optionLabel}>{optionLabel}</option>
          ))}
        </select>
        {periods.length > 1 && (
          <button
            className="icon"
            aria-label="Zoom out"
            title="Zoom out"
            onClick={() => setPeriods(periods.slice(0, -1))}
          >
            <ZoomOut size={17} />
          </button>
        )}
        <button
          className="button toggle"
          aria-pressed={isLive}
          title="Show new records as they come"
          onClick={() => setIsLive(!isLive)}
        >
          <Radio size={15} />
          Live
        </button>
        {FORMATS.map(([format, label]) => (
          <Action
            key={format}
            Icon={Download}
            label={`Export as ${label}`}
            run={() =>
              runTask('exportRecords', { filter, format }).then(
                (exportResult) =>
                  exportResult && `Saved ${formatCount(exportResult.records, 'record')} to ${exportResult.path}.`,
              )
            }
          >
            {label}
          </Action>
        ))}
      </div>
      <SavedSearches
        onSelect={(search) => {
          setInputText(search.query);
          updateRoute({ query: search.query, section: search.kind });
        }}
      />
      <Histogram
        filter={filter}
        isLive={isLive}
        onZoom={(zoomRange) =>
          setPeriods([
            ...periods,
            { ...zoomRange, name: createRangeFormat(zoomRange).formatRange(zoomRange.since, zoomRange.until) },
          ])
        }
      />
      <Results key={JSON.stringify(filter)} filter={filter} isLive={isLive} />
    </div>
  );
}
