import { getOwnerIdentity } from '../agent/core/authorization.ts';
import { createReadHandlers, type ReadHandlers } from '../agent/rpc/handlers.ts';
import { QueryService } from '../agent/history/query-service.ts';
import { isOutdated, markIfCorrupt, openForReading, toOpenError, type Database } from '../agent/store/database.ts';
import { listStoredExceptions, readStoredDigestKey } from '../agent/store/exception-rows.ts';
import { RpcClient } from '../instance/rpc-client.ts';
import { canOpenData } from '../instance/ownership.ts';
import type { Instance } from '../instance/paths.ts';
import type { RpcMethod, RpcParams, RpcResult } from '../protocol/rpc/methods.ts';
import { UserError } from '../common/errors.ts';
import type { Exception } from '../protocol/events/exception.ts';

/** An RPC connection to the agent, or the same handlers called directly on the database. */
export interface Client<Methods extends RpcMethod> {
  call<M extends Methods>(method: M, params: RpcParams<M>): Promise<RpcResult<M>>;
  close(): unknown;
}

export type Reader = Client<keyof ReadHandlers>;

/** Returns undefined if there is no database. One in an older format is migrated first. */
export async function openHistory(instance: Instance): Promise<Database | undefined> {
  const database = openForReading(instance.database);
  if (!database || !isOutdated(database)) return database;
  database.close();
  if (await RpcClient.open(instance).then((agent) => agent?.close() ?? agent))
    throw new UserError('The running agent is an older version of Picket. Stop it and start it again.');
  await (await import('./store-writer.ts')).withWriter(instance, async () => {});
  return openForReading(instance.database);
}

export async function connectToService(instance: Instance): Promise<RpcClient> {
  const service = await RpcClient.open(instance);
  if (!service)
    throw new UserError('The Picket service is not running, and only an administrator can do this without it.');
  return service;
}

/** Reads the database directly if the user may open it, so the result is the same with or without a running agent. */
export async function openReader(instance: Instance): Promise<Reader | undefined> {
  if (!canOpenData(instance)) return connectToService(instance);
  const database = await openHistory(instance);
  if (!database) return undefined;
  const handlers = createReadHandlers(new QueryService(database));
  const caller = getOwnerIdentity();
  return {
    async call(method, params) {
      try {
        return (await handlers[method](params as never, caller)) as never;
      } catch (error) {
        throw markIfCorrupt(instance.database, error) ? toOpenError(instance.database, error) : error;
      }
    },
    close: () => database.close(),
  };
}

export async function withReader<T>(
  instance: Instance,
  callback: (reader: Reader) => Promise<T>,
): Promise<T | undefined> {
  const reader = await openReader(instance);
  return reader && callback(reader).finally(() => reader.close());
}

/** Unlike records, exceptions can be read from an older database without migrating it. */
export async function readExceptions(instance: Instance): Promise<Exception[]> {
  if (!canOpenData(instance)) return (await withReader(instance, (service) => service.call('exceptions', {}))) ?? [];
  const database = openForReading(instance.database);
  const exceptions = database ? listStoredExceptions(database) : [];
  database?.close();
  return exceptions;
}

/** Returns undefined for an unprivileged user of a service. */
export function readDigestKey(instance: Instance): string | undefined {
  const database = canOpenData(instance) ? openForReading(instance.database) : undefined;
  const digestKey = database && readStoredDigestKey(database);
  database?.close();
  return digestKey;
}
