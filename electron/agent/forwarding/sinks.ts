import type { Destination } from '../../protocol/settings.ts';
import type { Config } from '../config/config.ts';
import type { Sink } from './sink.ts';

/** Only the kinds that are in use are loaded. */
export async function createSink(destination: Destination, proxy: Config['proxy']): Promise<Sink> {
  switch (destination.type) {
    case 'file':
      return new (await import('./file-sink.ts')).FileSink(destination);
    case 'syslog':
      return new (await import('./syslog-sink.ts')).SyslogSink(destination);
    case 'webhook':
      return new (await import('./webhook-sink.ts')).WebhookSink(destination, proxy);
    default:
      return new (await import('./bulk-sink.ts')).BulkSink(destination, proxy);
  }
}
