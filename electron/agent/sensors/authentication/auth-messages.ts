// Reads what sshd, sudo, su and PAM write to the system's log.
import { createEvent } from '../../../protocol/events/event-types.ts';
import { BoundedMap } from '../../../common/bounded-map.ts';
import type { PicketRecord } from '../../../protocol/events/record.ts';
import { SshAttemptTracker } from './sshd-attempts.ts';
import { MAX_MESSAGE_LENGTH, type LogEntry } from './syslog-line.ts';

type MatchGroups = Partial<Record<'user' | 'target' | 'ip' | 'port' | 'service' | 'command' | 'refusal', string>>;

interface MessagePattern {
  program: RegExp;
  message: RegExp;
  action: 'login' | 'sudo' | 'su';
  isFailure?: true;
}

const SSHD_PATTERN = /^sshd(-session|-auth)?$/;
const LOGIN_MANAGER_PATTERN = /^(login|gdm-\w+\]?|lightdm|sddm-helper|xrdp-sesman)$/;
const SUDO_PATTERN = /^sudo(-rs)?$/;

const PATTERNS: MessagePattern[] = [
  // The only line that sudo-rs logs for a wrong password.
  {
    program: SUDO_PATTERN,
    action: 'sudo',
    isFailure: true,
    message: /^pam_unix\(sudo[\w-]*:auth\): authentication failure;.* ruser=(?<user>\S+)/,
  },
  {
    program: SUDO_PATTERN,
    action: 'sudo',
    message:
      /^\s*(?<user>\S+) : +(?:(?<refusal>[^=;]+) ; )?(?:\w+=[^;]* ; )*?PWD=.*? ; USER=(?<target>\S+) ; (?:\w+=.*? ; )??COMMAND=(?<command>.*)/s,
  },
  { program: /^su$/, action: 'su', message: /^\(to (?<target>\S+)\) (?<user>\S+) on / },
  { program: /^su$/, action: 'su', isFailure: true, message: /^FAILED SU \(to (?<target>\S+)\) (?<user>\S+) on / },
  {
    program: LOGIN_MANAGER_PATTERN,
    action: 'login',
    message:
      /^pam_unix\((?![\w-]*(?:greeter|launch))(?<service>[\w-]+):session\): session opened for user (?<user>[^\s(]+)/,
  },
  {
    program: /^(?!sudo(-rs)?$|su$)/,
    action: 'login',
    isFailure: true,
    message: /^pam_unix\((?<service>[\w-]+):auth\): authentication failure;(?:.* user=(?<user>\S+)$)?/,
  },
];

const REPETITION_PATTERN = /^message repeated (\d{1,9}) times: \[ (.*)\]$/s;
/** Any local user can log a repetition count, so a batch expands to at most this many more events. */
const MAX_REPETITIONS = 10_000;
const MAX_SUDO_USERS = 1000;

function formatMessage(
  action: MessagePattern['action'],
  isFailure: boolean,
  { user = 'An unknown user', target, ip, service }: MatchGroups,
): string {
  if (action === 'login')
    return `${user} ${isFailure ? 'failed to log' : 'logged'} in ${ip ? `from ${ip}` : `through ${service}`}`;
  if (action === 'su') return `${user} ${isFailure ? 'failed to become' : 'became'} ${target}`;
  if (target === undefined) return `${user} gave sudo a wrong password`;
  return `${user} ${isFailure ? 'was refused' : 'used'} sudo to act as ${target}`;
}

/** The name of an account that does not exist is left out: it is often a password typed in the wrong place. */
function createAuthenticationEvent(
  time: number,
  action: MessagePattern['action'],
  isFailure: boolean,
  groups: MatchGroups,
): PicketRecord {
  const { user, target, ip, port, command } = groups;
  return createEvent(
    `authentication.${action}`,
    {
      '@timestamp': new Date(time).toISOString(),
      message: formatMessage(action, isFailure, groups),
      user:
        user === undefined ? undefined : { name: user, target: target === undefined ? undefined : { name: target } },
      source: ip === undefined ? undefined : { ip, port: port === undefined ? undefined : Number(port) },
      picket: command === undefined ? undefined : { command },
    },
    isFailure ? 'failure' : 'success',
  );
}

/** Turns log entries into events. It keeps state, because one attempt can be logged in several entries. */
export class AuthenticationParser {
  private readonly sshAttempts = new SshAttemptTracker();
  /** Users whose last sudo entry was PAM's report of a wrong password. */
  private readonly sudoPamFailures = new BoundedMap<string, true>(MAX_SUDO_USERS);

  /** `lostCount` is the number of repetitions past `MAX_REPETITIONS`. */
  parseEntries(entries: LogEntry[]): { events: PicketRecord[]; lostCount: number } {
    const events: PicketRecord[] = [];
    let [remainingRepetitions, lostCount] = [MAX_REPETITIONS, 0];
    for (const entry of entries) {
      const text = entry.message.slice(0, MAX_MESSAGE_LENGTH);
      const [, count = 1, message = text] = REPETITION_PATTERN.exec(text) ?? [];
      for (let index = 0; index < Number(count); index++) {
        if (index > 0 && remainingRepetitions-- <= 0) {
          lostCount += Number(count) - index;
          break;
        }
        const event = this.parseEntry({ ...entry, message });
        // The first repetition can belong to an attempt that is already reported.
        if (event) events.push(event);
        else if (index > 0) break;
      }
    }
    return { events, lostCount };
  }

  private parseEntry(entry: LogEntry): PicketRecord | undefined {
    const { time, program, message, uid = 0 } = entry;
    // sudo, su and screen lockers log under the user's own id.
    if (uid !== 0 && (SSHD_PATTERN.test(program) || LOGIN_MANAGER_PATTERN.test(program))) return undefined;
    if (SSHD_PATTERN.test(program)) {
      const login = this.sshAttempts.parseEntry(entry);
      return login && createAuthenticationEvent(time, 'login', login.failed, { ...login, service: 'sshd' });
    }
    for (const pattern of PATTERNS) {
      const groups: MatchGroups | undefined = pattern.program.test(program)
        ? pattern.message.exec(message)?.groups
        : undefined;
      if (!groups) continue;
      const event = createAuthenticationEvent(
        time,
        pattern.action,
        pattern.isFailure ?? groups.refusal !== undefined,
        groups,
      );
      if (pattern.action === 'sudo') this.markSudoAttempt(event, groups);
      return event;
    }
    return undefined;
  }

  /** Sets `picket.no_attempt` on a denial by policy, and on sudo's summary of a failure that PAM has reported. */
  private markSudoAttempt(event: PicketRecord, { user = '', refusal, command }: MatchGroups): void {
    const followsPamFailure = this.sudoPamFailures.has(user);
    if (command === undefined) this.sudoPamFailures.set(user, true);
    else this.sudoPamFailures.delete(user);
    if (refusal !== undefined && (followsPamFailure || !refusal.includes('incorrect password')))
      event.picket = { ...event.picket, no_attempt: true };
  }
}
