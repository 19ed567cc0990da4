import { getBaseName } from '../../common/text.ts';

export const PERSISTENCE_KINDS = [
  'cron',
  'script',
  'shell',
  'unit',
  'autostart',
  'ssh-key',
  'preload',
  'account',
  'group',
  'sudoers',
  'launchd',
  'task',
  'startup-folder',
  'run-key',
  'service',
] as const;
export type PersistenceKind = (typeof PERSISTENCE_KINDS)[number];

const TRIGGER_PHRASES = {
  cron: ({ schedule, user }) => `On the schedule "${schedule}", as ${user}`,
  'boot-or-schedule': () => 'At start-up or on a schedule',
  shell: () => 'When a shell or a session starts',
  unit: ({ location }) => `With the service ${getBaseName(location)}`,
  login: () => 'At each login',
  'next-login': () => 'At the next login',
  'boot-or-login': () => 'At start-up or login',
  task: () => 'On its schedule',
  service: () => 'As a service',
} satisfies Record<string, (fact: { location: string; schedule?: string; user?: string }) => string>;
export type PersistenceTrigger = keyof typeof TRIGGER_PHRASES;

/** One autostart command or one grant of access, as a parser finds it. Its names and values are hashed into stored ids. */
export interface PersistenceFact {
  type:
    | 'command'
    | 'cron-variable'
    | 'unit-library'
    | 'timer'
    | 'component'
    | 'ssh-key'
    | 'preload'
    | 'root-account'
    | 'unshadowed-account'
    | 'passwordless-account'
    | 'service-account'
    | 'login-account'
    | 'group-member'
    | 'sudo-rule'
    | 'unparsed';
  trigger?: PersistenceTrigger;
  schedule?: string;
  user?: string;
  /** What runs, or the assignment that affects what runs. */
  command?: string;
  /** By type: a timer setting, class id, key comment, library path, login shell, group name or sudo rule. */
  value?: string;
  /** Of an SSH key. */
  fingerprint?: string;
  /** Absent means true. */
  enabled?: boolean;
  weight?: 'routine' | 'grave';
}

/** `location` is the path of the file or of the registry value. */
export interface LocatedFact extends PersistenceFact {
  kind: PersistenceKind;
  location: string;
}

/** An entry in a record. `text` is for display only. Records of release 263b46a have only `text` and `weight`. */
export interface PersistenceEntry extends Partial<LocatedFact> {
  text: string;
}

export interface PersistenceFields {
  kind: PersistenceKind;
  entries: PersistenceEntry[];
  /** On an alert: the number of its event's entries that `entries` omits. */
  omitted?: number;
}

const SENTENCES: Record<PersistenceFact['type'], (fact: LocatedFact) => string> = {
  command: (fact) => `${TRIGGER_PHRASES[fact.trigger!](fact)}, this will run: ${fact.command}`,
  'cron-variable': ({ command }) => `Its jobs will run with: ${command}`,
  'unit-library': ({ location, command }) => `The service ${getBaseName(location)} will load: ${command}`,
  timer: ({ location, value }) => `The timer ${getBaseName(location)} will start its service: ${value}`,
  component: ({ value }) => `On its schedule, the component ${value} will run.`,
  'ssh-key': ({ fingerprint, value, command }) =>
    `Whoever holds the key ${fingerprint}${value ? ` (${value})` : ''} can log in over SSH${command ? ` and run: ${command}` : '.'}`,
  preload: ({ value }) => `Every program will load ${value}.`,
  'root-account': ({ user }) => `The account ${user} has the full rights of root.`,
  'unshadowed-account': ({ user }) => `The account ${user} has its password outside the shadow file.`,
  'passwordless-account': ({ user }) => `The account ${user} has no password.`,
  'service-account': ({ user }) => `The service account ${user} exists, and cannot log in.`,
  'login-account': ({ user, value }) => `The account ${user} can log in, with the shell ${value}.`,
  'group-member': ({ user, value }) => `${user} is in the group ${value}, which gives an administrator's power.`,
  'sudo-rule': ({ value }) => `sudo will obey: ${value}`,
  unparsed: ({ location }) => `Picket could not tell what ${getBaseName(location)} will run.`,
};

/** False for an imported entry that has no fields, or a type or trigger that this version does not define. */
export function isRenderable(entry: Partial<LocatedFact>): entry is LocatedFact {
  const { location, type = '', trigger = '' } = entry;
  return (
    location !== undefined &&
    Object.hasOwn(SENTENCES, type) &&
    (type !== 'command' || Object.hasOwn(TRIGGER_PHRASES, trigger))
  );
}

export function createPersistenceEntry(fact: LocatedFact): PersistenceEntry & LocatedFact {
  return { text: SENTENCES[fact.type](fact), ...fact };
}

/** Encodes the fields that identify `fact` within its location. Ids and exceptions store the result: it must not change. */
export function serializeFact({ type, trigger, schedule, user, fingerprint, value, command }: PersistenceFact): string {
  // The free text comes last and unquoted, so that it can be redacted and compared with a masked template.
  const terms = Object.entries({ trigger, schedule, user, fingerprint, value: command && value }).flatMap(
    ([name, term]) => (term ? `${name}=${/^[\w.+/-]+$/.test(term) ? term : JSON.stringify(term)}` : []),
  );
  const [label, freeText] = command ? ['command', command] : ['value', value];
  return [type, ...terms, ...(freeText ? [`${label}: ${freeText.replaceAll('\n', '\n ')}`] : [])].join(' ');
}

/** The `facts` of an exception key. */
export function serializeFacts(facts: PersistenceFact[], omittedCount = 0): string {
  return [...facts.map(serializeFact), ...(omittedCount > 0 ? [`omitted=${omittedCount}`] : [])].join('\n');
}
