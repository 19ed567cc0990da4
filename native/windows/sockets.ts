// Lists sockets with their owners from the IP Helper API.
import type { Endpoint, ListedSocket } from '../trace-events.ts';
import { formatAddress } from '../common/addresses.ts';
import { encodeUint32, bindWindowsFunction } from './system.ts';

const ERROR_INSUFFICIENT_BUFFER = 122;
const LISTEN = 2;
/** SYN_SENT, ESTABLISHED and CLOSE_WAIT. */
const CONNECTED_STATES = [3, 5, 8];

const PARAMETERS = '(void *, void *, int, uint32_t, int, uint32_t)';
const QUERIES = {
  tcp: { queryTable: bindWindowsFunction('iphlpapi', `uint32_t GetExtendedTcpTable${PARAMETERS}`), ownerTableClass: 5 },
  udp: { queryTable: bindWindowsFunction('iphlpapi', `uint32_t GetExtendedUdpTable${PARAMETERS}`), ownerTableClass: 1 },
};

/** Layouts of the MIB_*ROW_OWNER_PID structures. `local` and `remote` are the offsets of the address and the port. */
const TABLE_LAYOUTS = [
  { transport: 'tcp', family: 2, row: 24, state: 0, local: [4, 8], remote: [12, 16], pid: 20 },
  { transport: 'tcp', family: 23, row: 56, state: 48, local: [0, 20], remote: [24, 44], pid: 52 },
  { transport: 'udp', family: 2, row: 12, local: [0, 4], pid: 8 },
  { transport: 'udp', family: 23, row: 28, local: [0, 20], pid: 24 },
] as const;

let tableBuffer = Buffer.alloc(64 * 1024);

export function listWindowsSockets(): ListedSocket[] {
  return TABLE_LAYOUTS.flatMap((layout) => {
    const { transport, family } = layout;
    const { queryTable, ownerTableClass } = QUERIES[transport];
    let status: number;
    while (
      (status = queryTable(tableBuffer, encodeUint32(tableBuffer.length), 0, family, ownerTableClass, 0)) ===
      ERROR_INSUFFICIENT_BUFFER
    ) {
      tableBuffer = Buffer.alloc(2 * tableBuffer.length);
    }
    if (status !== 0 && family === 2) throw new Error(`${transport} table query failed with error ${status}`);

    return Array.from({ length: status === 0 ? tableBuffer.readUInt32LE() : 0 }, (_, index) =>
      tableBuffer.subarray(4 + index * layout.row),
    ).flatMap((row) => {
      const readEndpoint = ([addressOffset, portOffset]: readonly [number, number]): Endpoint => ({
        ip: formatAddress(row.subarray(addressOffset, addressOffset + (family === 2 ? 4 : 16))),
        port: row.readUInt16BE(portOffset),
      });
      const socket: ListedSocket = { transport, local: readEndpoint(layout.local), pid: row.readUInt32LE(layout.pid) };
      if (layout.transport === 'udp' || row.readUInt32LE(layout.state) === LISTEN) return socket;
      return CONNECTED_STATES.includes(row.readUInt32LE(layout.state))
        ? { ...socket, remote: readEndpoint(layout.remote) }
        : [];
    });
  });
}
