import { MAX_PAGE_SIZE } from '../../protocol/history.ts';
import type { IncidentState } from '../../protocol/incidents.ts';
import type { RpcParams, RpcResult } from '../../protocol/rpc/methods.ts';
import type { Caller } from '../../protocol/caller.ts';
import { UserError } from '../../common/errors.ts';
import { matchesQuery } from '../../protocol/query.ts';
import { canCreateException } from '../../protocol/events/exception.ts';
import type { Alert, PicketRecord, Stored } from '../../protocol/events/record.ts';
import { formatCount } from '../../common/text.ts';
import { canReadRecord, getAccessScope } from '../core/authorization.ts';
import { getFactKeys } from '../detectors/anomaly/learner.ts';
import { getExceptionKey, computeFingerprint } from '../incidents/exception-keys.ts';
import * as health from '../core/health-records.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import { createResponseEvent } from '../response/response-event.ts';
import type { Database } from '../store/database.ts';
import { ExceptionStore } from '../incidents/exception-store.ts';
import { RecordReader } from '../store/record-reader.ts';
import { IncidentStore } from '../store/incident-store.ts';
import type { RecordWriter } from '../store/record-writer.ts';
import { runInTimeSlices, type Interruptible } from '../store/time-slices.ts';
import { QueryService } from './query-service.ts';
import { readIncidentAlerts } from './incident-details.ts';

const MAX_EXCEPTIONS = { administrator: 10_000, user: 1000 };
/** At startup, up to this many open incidents are restored from the latest `MAX_RESTORED_ALERTS` alerts. */
const MAX_RESTORED_INCIDENTS = 200;
const MAX_RESTORED_ALERTS = 2000;
const INCIDENTS_PER_EVENT = 200;
const ACTION_BY_STATE: Record<IncidentState, string> = {
  open: 'reopened',
  acknowledged: 'acknowledged',
  resolved: 'resolved',
};

/** Handles write requests. Runs in the agent or, if none is running, in the command that holds the instance lock. */
export class IncidentService {
  private readonly recordReader: RecordReader;
  private readonly incidentStore: IncidentStore;
  private readonly exceptionStore: ExceptionStore;
  private readonly queryService: QueryService;

  constructor(
    database: Database,
    private readonly recordWriter: RecordWriter,
    private readonly pipeline: Pipeline,
    private readonly allowsExceptions: () => boolean,
  ) {
    this.recordReader = new RecordReader(database);
    this.incidentStore = new IncidentStore(database);
    this.exceptionStore = new ExceptionStore(database);
    this.queryService = new QueryService(database);
    this.applyExceptions();
  }

  /**
   * Keeps an incident that continues across a restart as one incident, and prevents it from being learned as normal.
   */
  restoreOpenIncidents(): void {
    const openIncidentIds = new Set(
      this.incidentStore.listByState('open', MAX_RESTORED_INCIDENTS).map(({ alert }) => alert.picket.incident),
    );
    for (const alert of openIncidentIds.size > 0 ? this.recordReader.getLatestAlerts(MAX_RESTORED_ALERTS) : []) {
      if (openIncidentIds.has(alert.picket.incident) && alert.picket.detector !== 'health' && !alert.picket.imported)
        this.pipeline.correlator.restoreAlert(alert);
    }
  }

  async setIncidentState(
    { incident, state, through: maxSequence }: RpcParams<'review'>,
    caller: Caller,
  ): Promise<number> {
    const ids = incident
      ? [incident]
      : caller.administrator
        ? undefined
        : await runInTimeSlices(this.findOwnOpenIncidents(caller));
    if (incident && !caller.administrator) await this.readAuthorizedAlerts(incident, caller);
    const updatedIds = this.incidentStore.updateState(ids, state, maxSequence);
    if (state !== 'open') for (const id of updatedIds) this.pipeline.correlator.closeIncident(id, state === 'resolved');
    for (let start = 0; start < updatedIds.length; start += INCIDENTS_PER_EVENT) {
      const incidents = updatedIds.slice(start, start + INCIDENTS_PER_EVENT);
      const message = `${caller.name} ${ACTION_BY_STATE[state]} ${incidents.length > 1 ? formatCount(incidents.length, 'incident') : 'an incident'}`;
      this.commitRecord({
        ...health.createHostEvent(ACTION_BY_STATE[state], message, caller),
        picket: { incident, incidents },
      });
    }
    return updatedIds.length;
  }

  async addNote({ incident, text }: RpcParams<'note'>, caller: Caller): Promise<null> {
    await this.readAuthorizedAlerts(incident, caller);
    const event = health.createHostEvent('noted', `${caller.name} added a note`, caller);
    return this.commitRecord({ ...event, picket: { incident, incidents: [incident], note: text } });
  }

  async createExceptions(
    { incident, through: maxSequence }: RpcParams<'expect'>,
    caller: Caller,
  ): Promise<RpcResult<'expect'>> {
    if (!this.allowsExceptions()) throw new UserError("Your administrator's policy does not allow exceptions.");
    const alerts = (await this.readAuthorizedAlerts(incident, caller)).filter(
      (alert) => alert.event.sequence <= maxSequence && canCreateException(alert),
    );
    if (alerts.length === 0)
      throw new UserError(
        "This incident has nothing to make an exception for. Picket's notices about itself cannot be silenced.",
      );
    const newAlertsByKey = new Map<string, Alert>(
      alerts.map((alert) => [computeFingerprint(getExceptionKey(alert)), alert]),
    );
    const existingExceptions = this.queryService
      .listExceptions({}, caller)
      .filter(({ only }) => !only || !caller.administrator);
    for (const { covers } of existingExceptions) newAlertsByKey.delete(computeFingerprint(covers));
    const maxCount = MAX_EXCEPTIONS[caller.administrator ? 'administrator' : 'user'];
    if (existingExceptions.length + newAlertsByKey.size > maxCount)
      throw new UserError(`There can be ${formatCount(maxCount, 'exception')}. Remove some first.`);

    const creationTime = new Date().toISOString();
    const addedExceptions = this.exceptionStore.add(
      Array.from(newAlertsByKey.values(), (alert) => ({
        created: creationTime,
        incident,
        message: alert.message,
        covers: getExceptionKey(alert),
        user: caller.name,
        // The models are shared by all users of the host, so only an administrator's exception adds labels.
        ...(caller.administrator ? { lessons: getFactKeys(alert) } : { lessons: [], only: caller }),
      })),
    );
    this.applyExceptions();
    await this.setIncidentState({ incident, state: 'resolved', through: maxSequence }, caller);
    if (addedExceptions.length > 0)
      this.commitRecord(
        health.createExceptionAddedAlert(addedExceptions.length, addedExceptions[0]!.message, incident, caller),
      );
    return addedExceptions;
  }

  removeException({ id }: RpcParams<'removeException'>, caller: Caller): null {
    const exception = this.queryService.listExceptions({}, caller).find((candidate) => candidate.id === id);
    if (!exception) throw new UserError(`There is no exception ${id}. See: picket exceptions`);
    this.exceptionStore.remove(id);
    this.applyExceptions();
    const event = health.createHostEvent(
      'exception-removed',
      `Exception ${id} was removed: ${exception.message}`,
      caller,
    );
    return this.commitRecord({ ...event, picket: { incidents: [exception.incident] } });
  }

  recordResponse(response: RpcParams<'recordResponse'>, caller: Caller): null {
    return this.commitRecord(createResponseEvent(response, caller));
  }

  /**
   * `records` have already passed a replay's pipeline. `imported` excludes them from learning and from live incidents.
   */
  importRecords({ records }: RpcParams<'importRecords'>): null {
    this.recordWriter.commit(
      records.map((record) => ({
        ...record,
        event: { ...record.event },
        picket: { ...record.picket, imported: true },
      })),
    );
    if (this.recordWriter.problem) throw new UserError(this.recordWriter.problem);
    return null;
  }

  /** Call when the policy may have changed. */
  applyExceptions(): void {
    // Before `listByState`: the first call upgrades the exceptions of earlier releases.
    const digestKey = this.exceptionStore.getDigestKey();
    this.pipeline.applySettings({ digestKey, exceptions: this.allowsExceptions() ? this.exceptionStore.list() : [] });
  }

  /**
   * Throws unless `caller` may read every alert of `incident`, which can span accounts, as after privilege escalation.
   */
  private async readAuthorizedAlerts(incident: string, caller: Caller): Promise<Stored<Alert>[]> {
    const alerts = await readIncidentAlerts(this.recordReader, incident);
    const visibleAlerts = alerts.filter((alert) => canReadRecord(caller, alert));
    if (visibleAlerts.length === 0)
      throw new UserError(`There is no incident ${incident}. See: picket incidents --all`);
    if (!caller.administrator && (visibleAlerts.length < alerts.length || alerts.length === MAX_PAGE_SIZE))
      throw new UserError('This incident goes beyond your own account, so only an administrator can deal with it.');
    return alerts;
  }

  /** The open incidents whose alerts `caller` may all read, found in one pass over the alerts. */
  private *findOwnOpenIncidents(caller: Caller): Interruptible<string[]> {
    const candidates = this.incidentStore.listOpenIds(caller);
    const scope = getAccessScope(caller) ?? [];
    const inaccessibleIds = new Set<string | undefined>();
    for (const alerts of candidates.length > 0 ? this.recordReader.iterateBatches({ kind: 'alert' }, 'oldest') : []) {
      for (const alert of alerts) {
        if (!matchesQuery(scope, alert) || alert.picket?.merged?.some((id) => inaccessibleIds.has(id)))
          inaccessibleIds.add(alert.picket?.incident);
      }
      yield;
    }
    return candidates.filter((id) => !inaccessibleIds.has(id));
  }

  private commitRecord(record: PicketRecord): null {
    this.recordWriter.commit(this.pipeline.run([record]));
    return null;
  }
}
