// A process that makes RATE UDP connections a second for SECONDS, and prints how many it made. It calls the C library,
// since Node's own sockets would take most of a core.
import { setTimeout as sleep } from 'node:timers/promises';
import { bindSystemCall } from '../../native/linux/libc.ts';

const [AF_INET, SOCK_DGRAM] = [2, 2];
const SERVER_COUNT = 40;
const FIRST_PORT = 20_000;
const PORT_COUNT = 10_000;
const socket = bindSystemCall('int socket(int, int, int)');
const bind = bindSystemCall('int bind(int, const void *, int)');
const connect = bindSystemCall('int connect(int, const void *, int)');
const write = bindSystemCall('long write(int, const void *, size_t)');
const close = bindSystemCall('int close(int)');

function createSocketAddress(port: number, ...octets: number[]): Buffer {
  return Buffer.concat([Buffer.of(AF_INET, 0, port >> 8, port & 255, ...octets)], 16);
}

const [rate = 0, seconds = 0] = process.argv.slice(2).map(Number);
// Binds the destination port, so that the packets cause no ICMP errors.
bind(socket(AF_INET, SOCK_DGRAM, 0), createSocketAddress(443), 16);
const servers = Array.from({ length: SERVER_COUNT }, (_, index) => createSocketAddress(443, 198, 51, 100, index + 1));
const startTime = performance.now();
let [connectionCount, clientSocket] = [0, -1];
while (connectionCount < rate * seconds) {
  const targetCount = Math.min(rate * seconds, (rate * (performance.now() - startTime)) / 1000);
  for (; connectionCount < targetCount; connectionCount++) {
    if (connectionCount % SERVER_COUNT === 0) {
      if (clientSocket >= 0) close(clientSocket);
      // A source port reused too soon would belong to the same flow, and produce no new event.
      bind(
        (clientSocket = socket(AF_INET, SOCK_DGRAM, 0)),
        createSocketAddress(FIRST_PORT + ((connectionCount / SERVER_COUNT) % PORT_COUNT)),
        16,
      );
    }
    connect(clientSocket, servers[connectionCount % SERVER_COUNT]!, 16);
    write(clientSocket, servers[0]!, 1);
  }
  await sleep(2);
}
console.log(connectionCount);
