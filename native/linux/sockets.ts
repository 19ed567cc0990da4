// Lists this network namespace's sockets from /proc/net, and finds their owners in /proc/PID/fd.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import type { Endpoint, ListedSocket } from '../trace-events.ts';
import { tryOrUndefined } from '../../electron/common/errors.ts';
import { MINUTE_MS } from '../../electron/common/time.ts';
import { formatAddress } from '../common/addresses.ts';

const ESTABLISHED = '01';
const SYN_SENT = '02';
const CLOSE_WAIT = '08';
const LISTEN = '0A';
/** The counters do not change when one listener replaces another, so the cached tables also expire. */
const CACHE_TTL_MS = MINUTE_MS;
/** Matches an established connection with no inode. Accepting it changes no counter. */
const UNACCEPTED_CONNECTION_PATTERN = new RegExp(`^ *\\d+: \\S+ \\S+ ${ESTABLISHED}(?: +\\S+){5} 0 `, 'm');

/** The address is printed as 32-bit words in host byte order. */
function parseEndpoint(text: string): Endpoint {
  const [address = '', port = ''] = text.split(':');
  return { ip: formatAddress(Buffer.from(address, 'hex').swap32()), port: parseInt(port, 16) };
}

export function parseSocketTable(text: string, transport: 'tcp' | 'udp'): ListedSocket[] {
  return text
    .split('\n')
    .slice(1, -1)
    .flatMap((line) => {
      const [, local = '', remote = '', state = '', , , , , , inode] = line.trim().split(/\s+/);
      const isConnected = [ESTABLISHED, SYN_SENT, CLOSE_WAIT].includes(state);
      // A socket that is closed or not yet accepted has no inode.
      if (inode === '0' || (transport === 'tcp' && !isConnected && state !== LISTEN)) return [];
      return {
        transport,
        id: inode,
        local: parseEndpoint(local),
        remote: isConnected ? parseEndpoint(remote) : undefined,
      };
    });
}

/** Returns '' for a missing table, such as an IPv6 table while IPv6 is disabled. */
function readNetTable(name: string): string {
  return tryOrUndefined(() => readFileSync(`/proc/net/${name}`, 'utf8')) ?? '';
}

/** Returns the counters of opened TCP connections and of sockets in use, as one string for comparison. */
function readTcpCounters(): string | undefined {
  const [, ...connectionCounters] = /^Tcp:(?: [-\d]+){4} (\d+ \d+) \d+ \d+ (\d+)/m.exec(readNetTable('snmp')) ?? [];
  const socketCounters = (readNetTable('sockstat') + readNetTable('sockstat6')).match(/^TCP6?: inuse \d+/gm);
  return socketCounters && connectionCounters.length > 0
    ? [...connectionCounters, ...socketCounters].join()
    : undefined;
}

/**
 * To print a TCP table the kernel traverses its whole hash table, which takes milliseconds even with few sockets. Those
 * tables are therefore read only when the counters change. The same array is returned while nothing changes.
 */
export function createLinuxSocketLister(): () => Promise<ListedSocket[]> {
  let tcpCache: { counts?: string; time: number; sockets: ListedSocket[] } | undefined;
  let previousUdpText = '';
  let cachedSockets: ListedSocket[] = [];
  return async () => {
    const [counts, time, udpTables] = [readTcpCounters(), performance.now(), ['udp', 'udp6'].map(readNetTable)];
    if (!counts || counts !== tcpCache?.counts || time - tcpCache.time > CACHE_TTL_MS) {
      const tables = await Promise.all([
        readFile('/proc/net/tcp', 'latin1'),
        readFile('/proc/net/tcp6', 'latin1').catch(() => ''),
      ]);
      const isCacheable = !tables.some((table) => UNACCEPTED_CONNECTION_PATTERN.test(table));
      const sockets = tables.flatMap((table) => parseSocketTable(table, 'tcp'));
      tcpCache = { counts: isCacheable ? counts : undefined, time, sockets };
    } else if (udpTables.join('') === previousUdpText) return cachedSockets;
    previousUdpText = udpTables.join('');
    return (cachedSockets = [...tcpCache.sockets, ...udpTables.flatMap((table) => parseSocketTable(table, 'udp'))]);
  };
}

/** Sets `pid` on each of `sockets` that one of `pids` has open. */
export function findSocketOwners(sockets: ListedSocket[], pids: number[]): void {
  const unresolvedSockets = new Map(sockets.map((socket) => [`socket:[${socket.id}]`, socket]));
  for (const pid of pids) {
    if (unresolvedSockets.size === 0) return;
    for (const descriptor of tryOrUndefined(() => readdirSync(`/proc/${pid}/fd`)) ?? []) {
      const target = tryOrUndefined(() => readlinkSync(`/proc/${pid}/fd/${descriptor}`)) ?? '';
      const socket = unresolvedSockets.get(target);
      if (socket) socket.pid = pid;
      unresolvedSockets.delete(target);
    }
  }
}
