import { SECOND_MS } from '../../electron/common/time.ts';
import type { SocketLister } from '../platform-types.ts';

const CONNECTED_STATES = ['ESTABLISHED', 'SYN_SENT', 'CLOSE_WAIT'];

export const portableSocketLister: SocketLister = {
  backend: 'systeminformation',
  intervalMs: 5 * SECOND_MS,
  async listSockets() {
    const { networkConnections } = await import('systeminformation/network-connections');
    return ((await networkConnections()) ?? []).flatMap(
      ({ protocol, localAddress, localPort, peerAddress, peerPort, state, pid }) => {
        const transport = protocol.startsWith('tcp') ? 'tcp' : 'udp';
        if (!Number(localPort) || (transport === 'tcp' && state !== 'LISTEN' && !CONNECTED_STATES.includes(state)))
          return [];
        const local = { ip: localAddress === '*' ? '0.0.0.0' : localAddress, port: Number(localPort) };
        return {
          transport,
          local,
          remote: Number(peerPort) ? { ip: peerAddress, port: Number(peerPort) } : undefined,
          pid: pid || undefined,
        };
      },
    );
  },
};
