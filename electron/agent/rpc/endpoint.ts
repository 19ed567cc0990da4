import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import type { Server } from 'node:net';
import { join } from 'node:path';
import { getPlatform } from '../../../native/platform.ts';
import type { Instance } from '../../instance/paths.ts';
import { describeError, UserError } from '../../common/errors.ts';
import { publishFile } from '../service/publish-file.ts';

/** macOS allows 104 bytes and Linux 108, and both silently truncate a longer path. */
const MAX_SOCKET_PATH_BYTES = 100;

/**
 * Listens on an address that only the owner can connect to (any user, for a service), and publishes it in the data
 * directory. The caller holds the instance lock, so an existing socket is stale. Returns the cleanup function.
 */
export async function openEndpoint(server: Server, instance: Instance): Promise<() => void> {
  const platform = getPlatform();
  let address = join(instance.data, 'agent.sock');
  let cleanupPath: string | undefined = address;
  let closePipe: (() => void) | undefined;
  try {
    if (platform.usesNamedPipes) {
      // The random name keeps another user from opening the pipe first.
      address = `\\\\.\\pipe\\picket-${randomBytes(16).toString('hex')}`;
      cleanupPath = undefined;
    } else if (Buffer.byteLength(address) > MAX_SOCKET_PATH_BYTES) {
      cleanupPath = mkdtempSync('/tmp/picket-');
      if (instance.service) chmodSync(cleanupPath, 0o711);
      address = join(cleanupPath, 'agent.sock');
    } else rmSync(address, { force: true });

    if (platform.serveServicePipe && instance.service)
      closePipe = platform.serveServicePipe(address, (socket) => server.emit('connection', socket));
    else await once(server.listen({ path: address }), 'listening');
    if (cleanupPath) chmodSync(address, instance.service ? 0o666 : 0o600);
    publishFile(instance, instance.endpoint, address);
  } catch (error) {
    throw new UserError(`Cannot open the agent's socket ${address}: ${describeError(error)}.`);
  }
  return () => {
    closePipe?.();
    rmSync(instance.endpoint, { force: true });
    if (cleanupPath) rmSync(cleanupPath, { force: true, recursive: true });
  };
}
