import type { AgentStatus } from '../../protocol/status.ts';
import type { IncidentState, IncidentSummary } from '../../protocol/incidents.ts';
import type { Caller } from '../../protocol/caller.ts';
import type { Alert, Stored } from '../../protocol/events/record.ts';
import { requiresTriage, SEVERITIES, getSeverityRank } from '../../protocol/events/severity.ts';
import { getAccessKeys, getFileOwnerRange } from '../core/authorization.ts';
import { prepareCached, type Database } from './database.ts';

/** Two index lookups, so that the cost does not depend on other users' incidents. */
const USER_INCIDENTS_SQL = `(
  SELECT * FROM incidents INDEXED BY incidents_by_user WHERE state = :state AND user_name = :name UNION ALL
  SELECT * FROM incidents INDEXED BY incidents_by_file_owner
    WHERE state = :state AND file_owner BETWEEN :min AND :max AND user_name IS NOT :name)`;

/** A subquery, and its parameters, for the incidents in `state` whose worst alert `caller` may see. */
function selectVisible(state: IncidentState, caller?: Caller): [source: string, params: object] {
  if (!caller || caller.administrator) return ['(SELECT * FROM incidents WHERE state = :state)', { state }];
  const [min, max] = getFileOwnerRange(caller);
  return [USER_INCIDENTS_SQL, { state, name: caller.name, min, max }];
}

/** The incidents that require triage, and the triage state of each. */
export class IncidentStore {
  constructor(private readonly database: Database) {}

  /** Creates or updates the incident of `alert`. A new alert reopens a closed incident. */
  recordAlert(alert: Stored<Alert>): void {
    const { picket, event } = alert;
    if (!requiresTriage(alert)) return;
    const sql = `
      INSERT INTO incidents VALUES (:incident, :rank, :id, :id, 1, 'open', :userName, :fileOwner) ON CONFLICT DO UPDATE
      SET worst_id = iif(:rank > rank, :id, worst_id), rank = max(rank, :rank), last_id = :id, alerts = alerts + 1,
        user_name = iif(:rank > rank, :userName, user_name), file_owner = iif(:rank > rank, :fileOwner, file_owner),
        state = 'open'`;
    prepareCached(this.database, sql).run({
      incident: picket.incident,
      rank: getSeverityRank(picket.severity),
      id: event.sequence,
      ...getAccessKeys(alert),
    });
  }

  getOpenSummary(caller?: Caller): AgentStatus['attention'] {
    const [source, params] = selectVisible('open', caller);
    const sql = `SELECT count(*) AS incidents, max(rank) AS rank FROM ${source}`;
    const { incidents, rank } = prepareCached<{ incidents: number; rank: number | null }>(this.database, sql).get(
      params,
    )!;
    return rank === null ? { incidents } : { incidents, severity: SEVERITIES[rank] };
  }

  getState(incident: string): IncidentState | undefined {
    return prepareCached<IncidentState>(this.database, 'SELECT state FROM incidents WHERE incident = ?')
      .pluck()
      .get(incident);
  }

  /** Open incidents are ordered by descending severity, then newest first. Other states are ordered newest first. */
  listByState(state: IncidentState, limit: number, caller?: Caller): IncidentSummary[] {
    const [source, params] = selectVisible(state, caller);
    const order = `ORDER BY ${state === 'open' ? 'rank DESC,' : ''} last_id DESC`;
    const sql = `SELECT body, alerts FROM (SELECT * FROM ${source} ${order} LIMIT :limit) JOIN records ON id = worst_id ${order}`;
    const rows = prepareCached<{ body: string; alerts: number }>(this.database, sql).all({ ...params, limit });
    return rows.map(({ body, alerts }) => ({ alert: JSON.parse(body) as Stored<Alert>, alerts }));
  }

  listOpenIds(caller: Caller): string[] {
    const [source, params] = selectVisible('open', caller);
    return prepareCached<string>(this.database, `SELECT incident FROM ${source}`).pluck().all(params);
  }

  /**
   * Without `ids`, updates all open incidents. Skips those with an alert after `maxSequence`: the user has not seen it.
   */
  updateState(ids: string[] | undefined, state: IncidentState, maxSequence: number): string[] {
    const condition = ids ? 'incident IN (SELECT value FROM json_each(:ids))' : "state = 'open'";
    const sql = `UPDATE incidents SET state = :state WHERE state != :state AND last_id <= :through AND ${condition} RETURNING incident`;
    return prepareCached<string>(this.database, sql)
      .pluck()
      .all({ ids: JSON.stringify(ids ?? []), state, through: maxSequence });
  }
}
