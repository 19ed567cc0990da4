import { lookup } from 'node:dns';
import { isIP, type LookupFunction } from 'node:net';
import type { NetworkSocket } from '../../../native/trace-events.ts';
import { BoundedMap } from '../../common/bounded-map.ts';
import { addressToString, parseAddress, type Address } from '../core/ip-address.ts';

const MAX_PEERS = 256;
const peers = new BoundedMap<string, true>(MAX_PEERS);

/** Whether Picket itself connects to `server` and `port`. Its heartbeats would otherwise be detected as a beacon. */
export function isAgentPeer(server: Address, port: number): boolean {
  return peers.size > 0 && peers.has(`${addressToString(server)} ${port}`);
}

/** Whether a local server may have accepted this connection from Picket. Forwarding that event would create a loop. */
export function isAgentLocalConnection({ local, remote }: NetworkSocket): boolean {
  return local.ip === remote?.ip && peers.has(`${local.ip} ${local.port}`);
}

export function getHostname(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, '');
}

/** Returns a DNS `lookup` function that records the resolved addresses of `host` in `peers`. */
export function createRecordingLookup(host: string, port: number): LookupFunction {
  const recordPeer = (ip: string): void => {
    const address = parseAddress(ip);
    if (address !== undefined) peers.set(`${addressToString(address)} ${port}`, true);
  };
  if (isIP(host)) recordPeer(host);
  return (name, options, callback) =>
    lookup(name, options, (error, addresses, family) => {
      if (!error)
        for (const ip of typeof addresses === 'string' ? [addresses] : addresses.map(({ address }) => address))
          recordPeer(ip);
      callback(error, addresses, family);
    });
}
