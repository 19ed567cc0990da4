import { hash } from 'node:crypto';
import { BoundedMap } from '../../common/bounded-map.ts';
import { getEventType, isProcessStart } from '../../protocol/events/event-types.ts';
import type { Alert, PicketRecord, ProcessFields } from '../../protocol/events/record.ts';
import { requiresTriage, getSeverityRank } from '../../protocol/events/severity.ts';
import { DAY_MS, MINUTE_MS } from '../../common/time.ts';
import { CORRELATION_WINDOW_MS, type CorrelationKey } from '../detectors/correlation-key.ts';
import type { ProcessAncestry } from '../detectors/process-ancestry.ts';
import { Evidence } from './evidence.ts';
import {
  getWrittenFileKeys,
  getPersistentFileKeys,
  getProcessKey,
  PROCESS_KEY_PREFIX,
  getCorrelationKeys,
} from './correlation-keys.ts';

const PERSISTENT_KEY_TTL_MS = 3 * DAY_MS;
/** An uncorrelated alert that requires no triage joins an open incident that its user had within this window. */
const USER_KEY_TTL_MS = 15 * MINUTE_MS;
/** A persistence alert with no known process joins the incident of a rule that matched within this window. */
const RULE_KEY_TTL_MS = MINUTE_MS;
const MAX_LINKS = 10_000;
const MAX_OPEN_INCIDENTS = 1000;

interface Incident {
  id: string;
  notifiedRank: number;
  /** Whether it has ever required triage. Its id is then visible to users, so it is never merged into another. */
  hasRequiredTriage?: true;
  evidence: Evidence;
  mergedInto?: Incident;
}

interface IncidentLink extends Omit<CorrelationKey, 'key'> {
  incident: Incident;
  time: number;
}

/** Groups alerts into incidents, which notify once, and again only at a higher severity. It uses event time only. */
export class Correlator {
  /** By entity id. Separate from `otherLinks`, so that many file keys cannot evict a process key. */
  private readonly processLinks = new BoundedMap<string, IncidentLink>(MAX_LINKS);
  private readonly otherLinks = new BoundedMap<string, IncidentLink>(MAX_LINKS);
  /** The incidents that await triage. */
  private readonly openIncidents = new BoundedMap<string, Incident>(MAX_OPEN_INCIDENTS);
  private readonly acknowledgedIncidents = new BoundedMap<string, Incident>(MAX_OPEN_INCIDENTS);
  private incidentCount = 0;
  private eventTime = 0;

  constructor(private readonly ancestry: ProcessAncestry) {}

  /** Returns the id of the open incident that `event` belongs to. Processes it starts and files it writes join it too. */
  correlateEvent(event: PicketRecord): string | undefined {
    const { process } = event;
    if (this.openIncidents.size === 0 || !process || getEventType(event) === 'process.end') return undefined;
    this.eventTime = Date.parse(event['@timestamp']);
    const isStart = isProcessStart(event);
    const processLink = this.findOpenLineageLink(process);
    // A start can join through its files. Any other event's files matter only if they are to be registered.
    if (processLink ? !processLink.isPersistent : !isStart) return processLink?.incident.id;
    const fileKeys = isStart
      ? getPersistentFileKeys(event)
      : getWrittenFileKeys(event).filter(({ isPersistent }) => isPersistent);
    const link = processLink ?? this.findOpenLink(fileKeys.map(({ key }) => key));
    if (link?.isPersistent)
      this.registerKeys(
        [{ key: getProcessKey(process.entity_id), ttlMs: CORRELATION_WINDOW_MS, isPersistent: true }, ...fileKeys],
        link.incident,
      );
    return link?.incident.id;
  }

  isInOpenIncident(entityId: string): boolean {
    return this.openIncidents.size > 0 && this.findOpenLineageLink({ entity_id: entityId, name: '' }) !== undefined;
  }

  hasOpenIncident(correlationKey: string): boolean {
    return this.findOpenLink([correlationKey]) !== undefined;
  }

  assignIncident(alert: Alert): void {
    const { picket } = alert;
    this.eventTime = Date.parse(alert['@timestamp']);
    if (picket.exception) {
      Object.assign(picket, {
        incident: this.findOrCreateIncident(`exception ${picket.exception}`, alert).id,
        notified: false,
      });
      return;
    }
    const { registeredKeys, lookupKeys } = getCorrelationKeys(alert, this.ancestry);
    const relatedIncidents = [...new Set(lookupKeys.flatMap((key) => this.findLink(key)?.incident ?? []))];
    const isNotice = picket.update !== undefined || picket.detector === 'health';
    const userLink =
      relatedIncidents.length === 0 &&
      !requiresTriage(alert) &&
      !isNotice &&
      this.findOpenLink([this.getUserKey(alert)]);
    if (userLink) {
      Object.assign(picket, { incident: userLink.incident.id, notified: false });
      return;
    }

    const ruleLink =
      picket.detector === 'persistence' && !alert.process ? this.findLink(this.getRuleKey(alert)) : undefined;
    const incident =
      relatedIncidents.find(({ id }) => this.openIncidents.has(id)) ??
      relatedIncidents[0] ??
      ruleLink?.incident ??
      this.createIncident(alert);
    for (const relatedIncident of relatedIncidents) {
      if (relatedIncident === incident || relatedIncident.hasRequiredTriage) continue;
      relatedIncident.mergedInto = incident;
      incident.evidence.mergeEvidence(relatedIncident.evidence);
      (picket.merged ??= []).push(relatedIncident.id);
    }
    incident.evidence.add(alert);
    incident.evidence.escalateAlert(alert, incident.notifiedRank);
    picket.incident = incident.id;
    picket.notified ??= requiresTriage(alert) && getSeverityRank(picket.severity) > incident.notifiedRank;
    this.registerAlert(alert, incident, registeredKeys);
  }

  /** Reloads a stored alert of an open incident after a restart. */
  restoreAlert(alert: Alert): void {
    const id = alert.picket.incident!;
    const incident = this.openIncidents.get(id) ?? { id, notifiedRank: -1, evidence: new Evidence() };
    this.eventTime = Date.parse(alert['@timestamp']);
    this.openIncidents.set(id, incident);
    incident.evidence.add(alert);
    this.registerAlert(alert, incident, getCorrelationKeys(alert, this.ancestry).registeredKeys);
  }

  /** Call when a user has acknowledged or resolved an incident. */
  closeIncident(id: string, isResolved: boolean): void {
    const incident = this.openIncidents.get(id) ?? this.acknowledgedIncidents.get(id);
    this.openIncidents.delete(id);
    // A new alert in a resolved incident must notify again.
    if (incident && isResolved) incident.notifiedRank = -1;
    else if (incident) this.acknowledgedIncidents.set(id, incident);
  }

  private registerAlert(alert: Alert, incident: Incident, registeredKeys: CorrelationKey[]): void {
    if (requiresTriage(alert)) {
      incident.hasRequiredTriage = true;
      incident.notifiedRank = Math.max(incident.notifiedRank, getSeverityRank(alert.picket.severity));
      if (alert.picket.detector !== 'health') this.openIncidents.set(incident.id, incident);
    }
    this.registerKeys(registeredKeys, incident);
    if (!alert.process || alert.event.category === 'file') return;
    if (this.openIncidents.has(incident.id))
      this.registerKeys([{ key: this.getUserKey(alert), ttlMs: USER_KEY_TTL_MS }], incident);
    if (alert.rule && alert.picket.evidence)
      this.registerKeys([{ key: this.getRuleKey(alert), ttlMs: RULE_KEY_TTL_MS }], incident);
  }

  private getUserKey({ host, user }: Alert): string {
    return `user ${host?.name} ${user?.name}`;
  }

  private getRuleKey({ host }: Alert): string {
    return `rule ${host?.name}`;
  }

  private findOrCreateIncident(key: string, alert: Alert): Incident {
    const incident = this.findLink(key)?.incident ?? this.createIncident(alert);
    this.registerKeys([{ key, ttlMs: CORRELATION_WINDOW_MS }], incident);
    return incident;
  }

  /** Ids are deterministic, so that two replays can be compared. */
  private createIncident(alert: Alert): Incident {
    const id = hash('sha256', `${this.incidentCount++} ${alert['@timestamp']} ${alert.message}`).slice(0, 12);
    return { id, notifiedRank: -1, evidence: new Evidence() };
  }

  private locateLink(key: string): [links: Map<string, IncidentLink>, mapKey: string] {
    return key.startsWith(PROCESS_KEY_PREFIX)
      ? [this.processLinks, key.slice(PROCESS_KEY_PREFIX.length)]
      : [this.otherLinks, key];
  }

  private registerKeys(correlationKeys: CorrelationKey[], incident: Incident): void {
    for (const { key, ttlMs, isPersistent } of correlationKeys) {
      const previousLink = this.findLink(key);
      const sameIncidentLink = previousLink?.incident === incident ? previousLink : undefined;
      const [links, mapKey] = this.locateLink(key);
      links.set(mapKey, {
        incident,
        time: this.eventTime,
        ttlMs: Math.max(ttlMs, sameIncidentLink ? sameIncidentLink.time + sameIncidentLink.ttlMs - this.eventTime : 0),
        isPersistent: isPersistent || sameIncidentLink?.isPersistent,
      });
    }
  }

  private findLink(key: string): IncidentLink | undefined {
    const [links, mapKey] = this.locateLink(key);
    return this.resolveLink(links.get(mapKey));
  }

  /** Follows merges. Returns undefined if `link` has expired. */
  private resolveLink(link: IncidentLink | undefined): IncidentLink | undefined {
    if (!link) return undefined;
    while (link.incident.mergedInto) link.incident = link.incident.mergedInto;
    const ageMs = this.eventTime - link.time;
    // The lower bound expires links after the clock has been set back.
    return ageMs > -CORRELATION_WINDOW_MS &&
      ageMs <= (link.isPersistent && this.openIncidents.has(link.incident.id) ? PERSISTENT_KEY_TTL_MS : link.ttlMs)
      ? link
      : undefined;
  }

  /** Runs for each event, so it looks up entity ids and builds no keys. */
  private findOpenLineageLink(process: Pick<ProcessFields, 'entity_id' | 'name' | 'parent'>): IncidentLink | undefined {
    for (const { id } of this.ancestry.getLineage(process)) {
      const link = this.resolveLink(this.processLinks.get(id));
      if (link && this.openIncidents.has(link.incident.id)) return link;
    }
    return undefined;
  }

  private findOpenLink(keys: string[]): IncidentLink | undefined {
    return keys.map((key) => this.findLink(key)).find((link) => link && this.openIncidents.has(link.incident.id));
  }
}
