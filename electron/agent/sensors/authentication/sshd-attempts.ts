// Counts failed SSH logins. sshd logs one attempt on several lines, so the count is kept for each connection.
import { isIP } from 'node:net';
import { BoundedMap } from '../../../common/bounded-map.ts';
import { MINUTE_MS } from '../../../common/time.ts';
import type { LogEntry } from './syslog-line.ts';

const MAX_CONNECTIONS = 10_000;
const CONNECTION_TIMEOUT_MS = 10 * MINUTE_MS;
/** sshd truncates a message to this length, after which the client's user name can be at its end. */
const TRUNCATED_LENGTH = 500;

type LineType = 'accepted' | 'password' | 'interactive' | 'pam' | 'rejected' | 'closed';

// The client chooses the name of an invalid user, so each failure pattern anchors the address at the end of the line.
// `Failed publickey` is omitted: a client offers keys until one is accepted, and the line ends in text that it chooses.
const USER_PATTERN = '(?:(?:invalid|illegal) user .*|(?<user>.+))';
const PEER_PATTERN = String.raw`(?<host>\S+) port (?<port>\d+)`;
const PAM_ERRORS = 'Authentication failure|Permission denied|User not known to the underlying authentication module';
const PATTERNS = (
  [
    ['accepted', String.raw`Accepted \S+ for (?<user>.+?) from ${PEER_PATTERN}.*`],
    ['password', `Failed password for ${USER_PATTERN} from ${PEER_PATTERN} ssh2`],
    ['interactive', String.raw`Failed keyboard-interactive\S* for ${USER_PATTERN} from ${PEER_PATTERN} ssh2`],
    ['pam', String.raw`error: PAM: (?:${PAM_ERRORS}) for ${USER_PATTERN} from (?<host>\S+)`],
    ['rejected', `Invalid user .* from ${PEER_PATTERN}`],
    [
      'rejected',
      String.raw`error: maximum authentication attempts exceeded for ${USER_PATTERN} from ${PEER_PATTERN} ssh2(?: \[preauth\])?`,
    ],
    [
      'closed',
      String.raw`(?:Connection (?:closed|reset) by|Disconnected from) (?:invalid user .*|authenticating user (?<user>.+)) ${PEER_PATTERN} \[preauth\]`,
    ],
  ] satisfies [LineType, string][]
).map(([type, source]) => ({ type, pattern: new RegExp(`^${source}$`, 's') }));

interface Connection {
  ip?: string;
  port?: string;
  lastTime: number;
  lineCounts: Partial<Record<LineType, number>>;
  reportedCount: number;
}

export interface SshLogin {
  failed: boolean;
  user?: string;
  ip?: string;
  port?: string;
}

/** Each wrong password is one failed login. A rejected connection that tried no password is one too. */
export class SshAttemptTracker {
  private readonly connections = new BoundedMap<string, Connection>(MAX_CONNECTIONS);

  /** Returns the login that `entry` reports, unless an earlier line of its connection has reported it. */
  parseEntry({ time, pid, message }: LogEntry): SshLogin | undefined {
    const { type, pattern } = PATTERNS.find((candidate) => candidate.pattern.test(message)) ?? {};
    if (!type || (type !== 'accepted' && message.length >= TRUNCATED_LENGTH)) return undefined;
    const { user, host = '', port } = pattern!.exec(message)!.groups!;
    // With `UseDNS yes`, a PAM error names the client by its host name.
    const ip = isIP(host) ? host : undefined;
    const key = String(pid ?? host);
    const previousConnection = this.connections.get(key);
    this.connections.delete(key);
    if (type === 'accepted') return { failed: false, user, ip, port };

    const isSameConnection =
      previousConnection &&
      Math.abs(time - previousConnection.lastTime) < CONNECTION_TIMEOUT_MS &&
      (!ip || !previousConnection.ip || ip === previousConnection.ip) &&
      (!port || !previousConnection.port || port === previousConnection.port);
    const connection: Connection = isSameConnection
      ? previousConnection
      : { lastTime: time, lineCounts: {}, reportedCount: 0 };
    connection.ip ??= ip;
    connection.port ??= port;
    connection.lastTime = time;
    connection.lineCounts[type] = (connection.lineCounts[type] ?? 0) + 1;
    if (type !== 'closed') this.connections.set(key, connection);

    // A wrong keyboard-interactive answer is logged as a PAM error, as a failure, or as both.
    const { password = 0, interactive = 0, pam = 0 } = connection.lineCounts;
    if (connection.reportedCount >= Math.max(1, password + Math.max(interactive, pam))) return undefined;
    connection.reportedCount++;
    return { failed: true, user, ip: connection.ip, port: connection.port };
  }
}
