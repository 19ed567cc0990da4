// Sends raw requests to a service as an ordinary user.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';
import { toJsonLine } from '../../electron/instance/json-lines.ts';
import { PROTOCOL_VERSION } from '../../electron/protocol/rpc/messages.ts';
import type { RpcMethod, RpcResult } from '../../electron/protocol/rpc/methods.ts';
import { terminateProcess } from './sandbox.ts';
import { getUserPrefix, type ServiceSandbox } from './service.ts';

const RELAY_SCRIPT = `process.stdin.pipe(net.connect(fs.readFileSync(process.argv[1], 'utf8'))).pipe(process.stdout)`;

export function connectAsUser(sandbox: ServiceSandbox, uid: number) {
  const [program, ...prefix] = getUserPrefix(uid);
  const relay = spawn(program, [
    ...prefix,
    process.execPath,
    '-e',
    RELAY_SCRIPT,
    join(sandbox.dataDirectory, 'agent.endpoint'),
  ]);
  const resolvers = new Map<number, (reply: never) => void>();
  createInterface(relay.stdout).on('line', (line) => {
    const reply = JSON.parse(line);
    resolvers.get(reply.id)?.(reply as never);
  });
  const disconnect = async () => {
    await terminateProcess(relay);
  };
  onTestFinished(disconnect);
  const call = <M extends RpcMethod>(method: M, params: object = {}) =>
    new Promise<{ result: RpcResult<M>; error?: string }>((resolve) => {
      const id = resolvers.size + 1;
      resolvers.set(id, resolve);
      relay.stdin.write(toJsonLine({ id, version: PROTOCOL_VERSION, method, params }));
    });
  return { call, disconnect };
}
