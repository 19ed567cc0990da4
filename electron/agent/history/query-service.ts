import { MAX_PAGE_SIZE } from '../../protocol/history.ts';
import type { AgentStatus } from '../../protocol/status.ts';
import type { IncidentState } from '../../protocol/incidents.ts';
import type { RpcParams, RpcResult } from '../../protocol/rpc/methods.ts';
import type { Caller } from '../../protocol/caller.ts';
import type { Exception } from '../../protocol/events/exception.ts';
import { canReadRecord, getAccessScope } from '../core/authorization.ts';
import { prepareCached, type Database } from '../store/database.ts';
import { listStoredExceptions } from '../store/exception-rows.ts';
import { computeHistogram } from '../store/histogram.ts';
import { RecordReader } from '../store/record-reader.ts';
import { IncidentStore } from '../store/incident-store.ts';
import { getIncidentDetails } from './incident-details.ts';

/** After this time, a search returns its partial results with a cursor. */
const SEARCH_TIME_BUDGET_MS = 150;
const HISTOGRAM_TIME_BUDGET_MS = { quick: 70, exact: 5000 };

/** Handles read requests, restricted to the caller's access scope. */
export class QueryService {
  private readonly recordReader: RecordReader;
  private readonly incidentStore: IncidentStore;
  /** By caller. Valid while `revision` holds. */
  private readonly summaries = new Map<string, AgentStatus['attention']>();
  private revision = 0;

  constructor(private readonly database: Database) {
    this.recordReader = new RecordReader(database);
    this.incidentStore = new IncidentStore(database);
  }

  searchRecords(
    { limit, order = 'newest', ...filter }: RpcParams<'search'>,
    caller: Caller,
  ): Promise<RpcResult<'search'>> {
    return this.recordReader.readPage(
      { ...filter, scope: getAccessScope(caller) },
      order,
      limit,
      SEARCH_TIME_BUDGET_MS,
    );
  }

  getHistogram(
    { bars: bucketCount, exact, ...filter }: RpcParams<'histogram'>,
    caller: Caller,
  ): Promise<RpcResult<'histogram'>> {
    const timeBudgetMs = HISTOGRAM_TIME_BUDGET_MS[exact ? 'exact' : 'quick'];
    return computeHistogram(this.database, { ...filter, scope: getAccessScope(caller) }, bucketCount, timeBudgetMs);
  }

  listIncidents({ state, limit }: { state: IncidentState; limit: number }, caller: Caller): RpcResult<'incidents'> {
    const incidents = this.incidentStore.listByState(
      state,
      caller.administrator ? limit : Math.min(limit, MAX_PAGE_SIZE),
      caller,
    );
    return caller.administrator ? incidents : incidents.filter(({ alert }) => canReadRecord(caller, alert));
  }

  async getIncident({ incident }: RpcParams<'incident'>, caller: Caller): Promise<RpcResult<'incident'>> {
    return {
      ...(await getIncidentDetails(this.recordReader, incident, getAccessScope(caller))),
      state: this.incidentStore.getState(incident),
    };
  }

  listExceptions(_: RpcParams<'exceptions'>, { administrator, name }: Caller): Exception[] {
    return listStoredExceptions(this.database).filter(({ user }) => administrator || user === name);
  }

  /** Cached until the next write, since every subscriber and every `status` request asks for it. */
  getOpenIncidentSummary(caller: Caller): AgentStatus['attention'] {
    const revision = prepareCached<number>(this.database, 'SELECT total_changes()').pluck().get()!;
    if (revision !== this.revision) this.summaries.clear();
    this.revision = revision;
    return this.summaries.getOrInsertComputed(caller.administrator ? '' : `uid ${caller.id}`, () =>
      this.incidentStore.getOpenSummary(caller),
    );
  }
}
