// Fuzzes RPC requests to a real agent, which has a private data directory and monitors only this process.
import assert from 'node:assert';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { RpcClient } from '../../electron/instance/rpc-client.ts';
import { readJsonLines } from '../../electron/instance/json-lines.ts';
import { PROTOCOL_VERSION, type RpcReply } from '../../electron/protocol/rpc/messages.ts';
import type { RpcMethod } from '../../electron/protocol/rpc/methods.ts';
import { SECOND_MS } from '../../electron/common/time.ts';
import { BenchInstance } from '../bench/bench-instance.ts';
import { mutateBytes } from './bytes.ts';
import { RECORDS } from './events.ts';
import { assertNoRuntimeErrors, type FuzzTarget } from './target.ts';
import { mutateJson } from './values.ts';

const REPLY_TIMEOUT_MS = 20 * SECOND_MS;
const filter = {
  query: 'bash pid:>1',
  kind: 'event',
  category: 'process',
  since: 0,
  until: 2e12,
  before: 99,
  after: 0,
};
const incident = 'a'.repeat(12);
const alert = {
  ...RECORDS[0],
  event: { kind: 'alert', category: 'process', action: 'start' },
  rule: { id: 'a', name: 'A', author: 'B' },
  picket: { detector: 'rule', severity: 'high', reasons: ['a'], advice: 'b', incident, merged: ['b'.repeat(12)], notified: true, evidence: 1 },
}; // prettier-ignore
const createPackPart = (kind: string, text: string): object => ({ kind, count: 1, files: [{ name: 'a', text }] });

/** Excludes `changeSettings`, which could widen the sensors' scope to the whole host. */
const REQUESTS: [RpcMethod, object][] = [
  ['search', { ...filter, limit: 10, order: 'oldest' }],
  ['histogram', { ...filter, bars: 10, exact: true }],
  ['incidents', { state: 'open', limit: 10 }],
  ['incident', { incident }],
  ['review', { incident, state: 'acknowledged', through: 99 }],
  ['note', { incident, text: 'a' }],
  ['expect', { incident, through: 99 }],
  ['removeException', { id: 1 }],
  ['recordResponse', { action: 'file-quarantined', file: { path: '/a', sha256: 'ab' }, count: 1, incident, onBehalfOf: { name: 'a' } }],
  ['importRecords', { records: [alert] }],
  ['importRecords', { records: [RECORDS[3], RECORDS[5], alert] }],
  ['addContent', { name: 'a', source: '/a', parts: [createPackPart('indicators', '128\nab\ta\n'), createPackPart('sigma', '{"format":1,"documents":[]}')] }],
  ['removeContent', { name: 'a' }],
  ['subscribe', { history: true }],
  ['rules', {}],
  ['exceptions', {}],
]; // prettier-ignore

/** Returns the first reply, or undefined if the agent closes the connection. */
function sendRequest(address: string, input: Buffer): Promise<RpcReply | undefined> {
  const socket = connect({ path: address }).on('error', () => {});
  return new Promise<RpcReply | undefined>((resolve, reject) => {
    socket.setTimeout(REPLY_TIMEOUT_MS, () =>
      reject(new Error(`Agent neither replied nor closed the connection within ${REPLY_TIMEOUT_MS} ms.`)),
    );
    socket.on('close', () => resolve(undefined));
    readJsonLines(socket, Infinity, (reply) => resolve(reply as RpcReply));
    socket.write(Buffer.concat([input, Buffer.from('\n')]));
  }).finally(() => socket.destroy());
}

export async function createProtocolTarget(): Promise<FuzzTarget> {
  const startInstance = async (): Promise<BenchInstance> => {
    const newInstance = new BenchInstance();
    await newInstance.start();
    return newInstance;
  };
  let bench = await startInstance();
  return {
    seeds: REQUESTS.map(([method, params]) =>
      Buffer.from(JSON.stringify({ id: 1, version: PROTOCOL_VERSION, method, params })),
    ),
    mutate(seed, random) {
      const choice = random();
      // Some seeds are sent unchanged, to create the incidents and packs that later requests refer to.
      if (choice < 0.15) return seed;
      return choice < 0.3 ? mutateBytes(seed, random) : Buffer.from(mutateJson(seed.toString(), random));
    },
    async check(input) {
      let reply: RpcReply | undefined;
      try {
        reply = await sendRequest(readFileSync(bench.instance.endpoint, 'utf8'), input);
        assert(await RpcClient.fetchStatus(bench.instance), 'Agent is not running after the request.');
      } catch (error) {
        bench.agentProcess!.kill('SIGKILL');
        bench = await startInstance();
        throw error;
      }
      assertNoRuntimeErrors(reply && 'error' in reply ? [reply.error] : []);
      return reply !== undefined && 'result' in reply;
    },
    close: () => bench.stop(),
  };
}
