// One entry for each event type. The type is not stored: it is derived from `event.category` and `event.action`.
import { createFieldReader, type FieldPathWith } from './fields.ts';
import type { Category, PicketRecord } from './record.ts';

type FieldGroup = Exclude<keyof PicketRecord, '@timestamp' | 'event' | 'message'>;
type SubjectPath<Keys extends 'sigma' = never> = FieldPathWith<'schema' | 'query' | 'display' | Keys>;

/** What an exception for an alert on the event must match, besides the rule, executable, user and file. */
export interface ExceptionFields {
  /** `always` includes the parent process too. An interpreter's path does not identify the script that it runs. */
  command: 'always' | 'if-interpreter' | 'never';
  /** `destination` is the address and the port. */
  address: 'destination' | FieldPathWith<'schema'>;
}

interface BaseDefinition {
  category: Category;
  /** `*` matches each action of the category that no other type has. */
  action: string | readonly string[];
  /** The Sysmon EventID that `picket replay` decodes to this type. */
  sysmonId: number | undefined;
  /** The field groups that `createEvent` demands. */
  required: readonly FieldGroup[];
  exception: ExceptionFields;
  /** `on-alert` is for frequent events: detectors see each one, but it is stored only if it raises an alert. */
  store: 'always' | 'on-alert';
  /** Who may read it, besides administrators: `user` is the user that it names and the owner of its file. */
  visibility: 'user' | 'file-owner';
}

/** `sigma` maps each Sigma log category to the EventID that its rules see. `subject` is what lists show. */
type EventTypeDefinition = BaseDefinition &
  (
    | { sigma: Readonly<Record<string, number>>; subject: SubjectPath<'sigma'> }
    | { sigma: undefined; subject: SubjectPath | undefined }
  );

const DEFAULTS = {
  sigma: undefined,
  sysmonId: undefined,
  subject: undefined,
  exception: { command: 'if-interpreter', address: 'source.ip' },
  store: 'always',
  visibility: 'user',
} as const;
const PROCESS = {
  ...DEFAULTS,
  category: 'process',
  required: ['process'],
  subject: 'process.command_line',
  exception: { command: 'always', address: 'source.ip' },
} as const;
const FILE = { ...DEFAULTS, category: 'file', required: ['file'], subject: 'file.path' } as const;
const SOCKET = {
  ...DEFAULTS,
  category: 'network',
  required: ['network', 'destination'],
  subject: 'process.command_line',
} as const;
const BY_DESTINATION = { command: 'if-interpreter', address: 'destination' } as const;
const AUTHENTICATION = { ...DEFAULTS, category: 'authentication', required: [] } as const;
const REGISTRY = {
  ...DEFAULTS,
  category: 'registry',
  required: ['registry', 'picket'],
  subject: 'registry.path',
  visibility: 'file-owner',
} as const;
const HOST = { ...DEFAULTS, category: 'host', required: [] } as const;

export const EVENT_TYPES = {
  'process.start': { ...PROCESS, action: 'start', sigma: { process_creation: 1 }, sysmonId: 1 },
  /** Started before the sensor did. */
  'process.running': { ...PROCESS, action: 'running', sigma: { process_creation: 1 } },
  'process.end': { ...PROCESS, action: 'end' },

  // Sysmon reports a rewritten file as created, and a renamed file as created under its new name.
  'file.created': { ...FILE, action: 'created', sigma: { file_event: 11 }, sysmonId: 11 },
  'file.modified': { ...FILE, action: 'modified', sigma: { file_event: 11, file_change: 2 } },
  'file.renamed': { ...FILE, action: 'renamed', sigma: { file_event: 11, file_rename: 11 } },
  'file.deleted': { ...FILE, action: 'deleted', sigma: { file_delete: 23 } },
  /** An unchanged file that has persistence entries. */
  'file.found': { ...FILE, action: 'found' },

  'network.connect': {
    ...SOCKET,
    action: 'connect',
    sigma: { network_connection: 3 },
    sysmonId: 3,
    exception: BY_DESTINATION,
  },
  'network.accept': { ...SOCKET, action: 'accept', sigma: { network_connection: 3 }, sysmonId: 3 },
  'network.listen': { ...SOCKET, action: 'listen', exception: BY_DESTINATION },
  /** A pattern of many packets or connections. Only alerts have this type. */
  'network.pattern': {
    ...SOCKET,
    action: [
      'port-scan',
      'sweep',
      'password-guessing',
      'slow-guessing',
      'repeated-requests',
      'flood',
      'beacon',
      'unusual-traffic',
    ],
  },

  'authentication.login': { ...AUTHENTICATION, action: 'login' },
  'authentication.sudo': { ...AUTHENTICATION, action: 'sudo' },
  'authentication.su': { ...AUTHENTICATION, action: 'su' },

  'registry.modified': { ...REGISTRY, action: 'modified' },
  'registry.found': { ...REGISTRY, action: 'found' },

  'malware.scan': {
    ...FILE,
    category: 'malware',
    action: 'scan',
    required: ['file', 'picket'],
    exception: { command: 'never', address: 'source.ip' },
  },

  'host.incident-reopened': { ...HOST, action: 'reopened' },
  'host.incident-closed': { ...HOST, action: ['acknowledged', 'resolved'] },
  'host.process-suspended': { ...HOST, action: 'process-suspended' },
  'host.process-resumed': { ...HOST, action: 'process-resumed' },
  'host.process-ended': { ...HOST, action: 'process-ended' },
  /** Any other record about the agent itself: its life cycle, health, settings and file responses. */
  'host.notice': { ...HOST, action: '*' },
} as const satisfies Record<string, EventTypeDefinition>;

export type EventType = keyof typeof EVENT_TYPES;
type Definition<Type extends EventType = EventType> = (typeof EVENT_TYPES)[Type];
type KeysOfUnion<Union> = Union extends object ? keyof Union : never;
export type SigmaCategory = KeysOfUnion<Definition['sigma']>;
export type SysmonId = NonNullable<Definition['sysmonId']>;
/** The types that have exactly one action, and so can be created from their name. */
export type CreatableEventType = {
  [Type in EventType]: Definition<Type>['action'] extends '*' | readonly string[] ? never : Type;
}[EventType];

// Select types by these lists, not by category: a file read is not a change, and a DNS query is not a socket event.
export const FILE_STATE_TYPES = [
  'file.created',
  'file.modified',
  'file.renamed',
  'file.deleted',
  'file.found',
] as const;
export const REGISTRY_STATE_TYPES = ['registry.modified', 'registry.found'] as const;
export const SOCKET_TYPES = ['network.connect', 'network.accept', 'network.listen'] as const;
export const LOGIN_TYPES = ['authentication.login', 'authentication.sudo', 'authentication.su'] as const;

/** Returns the types whose definitions satisfy `predicate`, in table order. */
export function listEventTypes(predicate: (definition: EventTypeDefinition) => boolean = () => true): EventType[] {
  return (Object.keys(EVENT_TYPES) as EventType[]).filter((type) => predicate(EVENT_TYPES[type]));
}

const TYPES_BY_CATEGORY = new Map<string, Map<string, EventType>>();
const SUBJECT_READERS = new Map<EventType | undefined, (record: PicketRecord) => unknown>();
for (const type of listEventTypes()) {
  const { category, action, subject } = EVENT_TYPES[type];
  const typesByAction = TYPES_BY_CATEGORY.get(category) ?? new Map<string, EventType>();
  for (const name of [action].flat()) typesByAction.set(name, type);
  TYPES_BY_CATEGORY.set(category, typesByAction);
  if (subject) SUBJECT_READERS.set(type, createFieldReader(subject));
}

/**
 * An alert has the type of the event that raised it. Returns undefined for an unknown type, which an imported record or
 * one from a later version can have: such a record is stored and displayed, but its meaning must not be assumed.
 */
export function getEventType({ event }: Pick<PicketRecord, 'event'>): EventType | undefined {
  const typesByAction = TYPES_BY_CATEGORY.get(event.category);
  return typesByAction?.get(event.action) ?? typesByAction?.get('*');
}

export type EventFields<Type extends EventType> = Omit<PicketRecord, 'event'> & {
  [Group in Definition<Type>['required'][number]]: NonNullable<PicketRecord[Group]>;
};

export function createEvent<Type extends CreatableEventType>(
  type: Type,
  fields: EventFields<Type>,
  outcome?: PicketRecord['event']['outcome'],
): PicketRecord {
  const { category, action } = EVENT_TYPES[type as CreatableEventType];
  const event: PicketRecord['event'] = { kind: 'event', category, action };
  if (outcome) event.outcome = outcome;
  // `@timestamp` and `event` are the first keys of the stored JSON.
  return Object.assign({ '@timestamp': fields['@timestamp'], event }, fields);
}

/** True for a process that started, or that was found already running. */
export function isProcessStart(record: Pick<PicketRecord, 'event'>): boolean {
  const type = getEventType(record);
  return type === 'process.start' || type === 'process.running';
}

/** An unknown type gets the narrowest key, so that its exception matches the fewest alerts. */
export function getExceptionFields(record: PicketRecord): ExceptionFields {
  const type = getEventType(record);
  return type ? EVENT_TYPES[type].exception : PROCESS.exception;
}

/** The value that identifies a record in a list. Without its type's subject field, any path or command line that it has. */
export function getRecordSubject(record: PicketRecord): string | undefined {
  const subject = SUBJECT_READERS.get(getEventType(record))?.(record);
  if (typeof subject === 'string') return subject;
  const { file, registry, picket, process } = record;
  return file?.path ?? registry?.path ?? picket?.command ?? process?.command_line ?? process?.executable;
}
