// Converts stored records into the documents that receivers get, adding agent, host and incident metadata.
import { hash } from 'node:crypto';
import { hostname } from 'node:os';
import { version } from '../../../package.json';
import { getAllProblems, type AgentStatus } from '../../protocol/status.ts';
import type { Checkpoint } from '../../protocol/integrity.ts';
import { HOST_PLATFORM } from '../../instance/host-platform.ts';
import { getEventType, type EventType } from '../../protocol/events/event-types.ts';
import { isAlert, type PicketRecord, type Stored } from '../../protocol/events/record.ts';
import { requiresTriage, type Severity } from '../../protocol/events/severity.ts';
import { escapeControlCharacters, toEscapedJson } from '../../common/text.ts';

const ECS = { version: '8.11.0' };
/** The scale of Elastic's own alerts. */
const SEVERITY_NUMBERS: Record<Severity, number> = { info: 1, low: 21, medium: 47, high: 73, critical: 99 };
const LONE_SURROGATE = /\p{Cs}/gu;

export interface Document {
  /** The same each time that a record is sent. */
  id: string;
  /** The `alerts` stream also has Picket's own host events, which are few and record each incident's triage. */
  stream: 'events' | 'alerts' | 'heartbeats';
  /** Absent from a heartbeat. */
  record?: Stored;
  time: string;
  host: string;
  json: string;
}

export function getStream({ event }: PicketRecord): Document['stream'] {
  return event.kind === 'alert' || event.category === 'host' ? 'alerts' : 'events';
}

/** Escapes the lone surrogates that represent a file name's raw bytes, because receivers reject them. */
function toWellFormedJson(value: unknown): string {
  const json = toEscapedJson(value);
  if (!json.includes('\\ud')) return json;
  const escapeSurrogates = (_key: string, fieldValue: unknown): unknown =>
    typeof fieldValue === 'string' ? fieldValue.replace(LONE_SURROGATE, escapeControlCharacters) : fieldValue;
  return toEscapedJson(JSON.parse(json, escapeSurrogates));
}

function computeDocumentId(...components: (string | number)[]): string {
  return hash('sha256', JSON.stringify(components), 'base64url').slice(0, 20);
}

function createAgentField(id: string): object {
  return { type: 'picket', id, version };
}

/** The incidents that a record opens or closes. The highest `state` of a key is its last, and is odd if it is open. */
function getIncidentTransitions(record: Stored, agentId: string): object[] | undefined {
  const { event, picket } = record;
  const getAffectedIncidents = (type: EventType): (string | undefined)[] =>
    getEventType(record) === type ? (picket?.incidents ?? [picket?.incident]) : [];
  const [openedIds, closedIds] = isAlert(record)
    ? [requiresTriage(record) ? [picket?.incident] : [], picket?.merged ?? []]
    : [getAffectedIncidents('host.incident-reopened'), getAffectedIncidents('host.incident-closed')];
  const transitions = [closedIds, openedIds].flatMap((incidents, openBit) =>
    incidents
      .filter(Boolean)
      .map((incident) => ({ key: `${agentId}/${incident}`, state: 2 * event.sequence + openBit })),
  );
  return transitions.length > 0 ? transitions : undefined;
}

function createRelatedField({ file, process, source, destination }: PicketRecord): object | undefined {
  const hashes = [...new Set([...Object.values(file?.hash ?? {}), ...Object.values(process?.hash ?? {})])];
  const ips = [source?.ip, destination?.ip].filter(Boolean);
  if (hashes.length + ips.length === 0) return undefined;
  return { hash: hashes.length > 0 ? hashes : undefined, ip: ips.length > 0 ? ips : undefined };
}

export function toDocument(record: Stored, agentId: string): Document {
  const { event, picket, message, '@timestamp': time } = record;
  const host = record.host?.name ?? hostname();
  // A host that is restored from a snapshot reuses sequence numbers, so the id also covers `time` and `message`.
  const id = computeDocumentId(agentId, event.sequence, time, message);
  const stream = getStream(record);
  const transitions = stream === 'alerts' ? getIncidentTransitions(record, agentId) : undefined;
  const json = toWellFormedJson({
    ...record,
    event: { ...event, id, severity: picket?.severity && SEVERITY_NUMBERS[picket.severity] },
    host: record.host?.name === undefined ? { ...record.host, name: host } : record.host,
    picket: transitions ? { ...picket, transitions } : picket,
    related: createRelatedField(record),
    agent: createAgentField(agentId),
    ecs: ECS,
  });
  return { id, stream, record, time, host, json };
}

export function createHeartbeat(
  status: AgentStatus,
  checkpoint: Checkpoint,
  policyDigest: string | undefined,
  backlog: { lag: number; lost: number; refused: number },
): Document {
  const [time, host] = [new Date().toISOString(), hostname()];
  const id = computeDocumentId(checkpoint.history, time);
  const problems = getAllProblems(status);
  const isPaused = Boolean(status.paused);
  const json = toWellFormedJson({
    '@timestamp': time,
    event: { kind: 'state', category: 'host', action: 'heartbeat', id },
    message: isPaused ? 'Picket is paused' : 'Picket is running',
    host: { name: host, os: { type: HOST_PLATFORM.os } },
    picket: {
      heartbeat: {
        started: status.started,
        ready: status.ready,
        paused: isPaused,
        coverage: Object.fromEntries(
          status.sensors.map(({ name, state, backend, lost }) => [name, { state, backend, lost }]),
        ),
        problems,
        open_incidents: status.attention.incidents,
        content: status.content.map(({ name, added }) => ({ name, added })),
        policy: policyDigest,
        ...backlog,
      },
      checkpoint,
    },
    agent: createAgentField(checkpoint.history),
    ecs: ECS,
  });
  return { id, stream: 'heartbeats', time, host, json };
}
