import { BoundedMap } from '../../../common/bounded-map.ts';
import { getEventType } from '../../../protocol/events/event-types.ts';
import type { Actor, PicketRecord } from '../../../protocol/events/record.ts';
import { addressToString } from '../../core/ip-address.ts';
import { getTransportName } from './packets/packet.ts';
import type { Direction, Endpoints } from './finding.ts';

const MAX_PEERS = 8192;
const MAX_SERVICES = 1024;

/** The process that last connected to each peer or serves each port, from events, because packets have no pid. */
export class SocketOwners {
  private readonly clients = new BoundedMap<string, Actor | undefined>(MAX_PEERS);
  private readonly servers = new BoundedMap<string, Actor>(MAX_SERVICES);

  recordEvent(record: PicketRecord): void {
    const { network, destination, process, user } = record;
    const type = getEventType(record);
    if (!destination) return;
    const actor = process && ({ process, user } as Actor);
    const service = `${network?.transport} ${destination.port}`;
    if (type === 'network.connect') this.clients.set(`${service} ${destination.ip}`, actor);
    else if (actor && (type === 'network.accept' || type === 'network.listen')) this.servers.set(service, actor);
  }

  findOwner({ server, port, protocol }: Endpoints, direction: Direction): Actor | undefined {
    const service = `${getTransportName(protocol)} ${port}`;
    if (direction === 'ingress') return this.servers.get(service);
    return direction && this.clients.get(`${service} ${addressToString(server)}`);
  }
}
