import { hostname } from 'node:os';
import { getOwnerIdentity } from '../agent/core/authorization.ts';
import { loadConfig } from '../agent/config/config.ts';
import { createWriteHandlers, type WriteHandlers } from '../agent/rpc/handlers.ts';
import { IncidentService } from '../agent/history/incident-service.ts';
import { Pipeline } from '../agent/pipeline/pipeline.ts';
import { lockInstance } from '../agent/store/instance-lock.ts';
import { RecordWriter } from '../agent/store/record-writer.ts';
import { openForWriting } from '../agent/store/open-for-writing.ts';
import { Maintenance } from '../agent/store/maintenance.ts';
import { RpcClient } from '../instance/rpc-client.ts';
import { canOpenData } from '../instance/ownership.ts';
import type { Instance } from '../instance/paths.ts';
import { tryOrUndefined } from '../common/errors.ts';
import { connectToService, type Client } from './store-client.ts';

export type Writer = Client<keyof WriteHandlers>;

function openDirectWriter(instance: Instance): Writer {
  const releaseLock = lockInstance(instance);
  return openForWriting(instance.database, (database) => {
    const recordWriter = new RecordWriter(database);
    const maintenance = new Maintenance(database, recordWriter);
    // An agent applies no exception that its policy forbids, so a broken configuration need not stop this command.
    const allowsExceptions = (): boolean => tryOrUndefined(() => loadConfig(instance).allow.exceptions) ?? true;
    const handlers = createWriteHandlers(
      new IncidentService(database, recordWriter, new Pipeline(hostname()), allowsExceptions),
    );
    return {
      call: async (method, params) => (await handlers[method](params as never, getOwnerIdentity())) as never,
      async close() {
        await maintenance.compactAndStop();
        recordWriter.close();
        database.close();
        releaseLock();
      },
    };
  });
}

/** Changes go through the agent if one runs, and otherwise straight to the store. */
export async function withWriter<T>(instance: Instance, callback: (writer: Writer) => Promise<T>): Promise<T> {
  const writer: Writer = canOpenData(instance)
    ? ((await RpcClient.open(instance)) ?? openDirectWriter(instance))
    : await connectToService(instance);
  return callback(writer).finally(() => writer.close());
}
