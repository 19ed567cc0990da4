import type { OutboundStatus } from '../../protocol/outbound-status.ts';
import type { Config } from '../config/config.ts';
import type { Forwarder } from '../forwarding/forwarder.ts';
import type { OutboundDependencies } from '../http/outbound-dependencies.ts';
import type { Updater } from '../updater/updater.ts';

/** Runs forwarding and updates. Their modules are loaded only when enabled. */
export class OutboundServices {
  private forwarders: Forwarder[] = [];
  private updater: Updater | undefined;
  private pendingRestart: Promise<void> = Promise.resolve();
  private appliedSettings = '';

  constructor(private readonly dependencies: OutboundDependencies) {
    const { recordWriter, state } = dependencies;
    const [cursors = [], lastSequence] = [state.get('forwarded'), recordWriter.sequence];
    // A recovered database can have lost its last records, and reuses their sequence numbers.
    if (cursors.some(({ sequence }) => sequence > lastSequence)) {
      const rewoundCursors = cursors.map((cursor) => ({
        ...cursor,
        sequence: Math.min(cursor.sequence, lastSequence),
      }));
      recordWriter.commit([], () => state.set('forwarded', rewoundCursors));
    }
    recordWriter.on('stored', (records) => {
      for (const forwarder of this.forwarders) forwarder.onRecordsStored(records);
    });
  }

  get problems(): (string | undefined)[] {
    return [...this.forwarders.map(({ problem }) => problem), ...(this.updater?.problems ?? [])];
  }

  getStatus(): OutboundStatus {
    return {
      forwarding: this.forwarders.map((forwarder) => forwarder.getStatus()),
      updates: this.updater?.getStatus() ?? {},
    };
  }

  applyConfig(config: Config): void {
    const { forward, updates, proxy, policyDigest } = config;
    const settings = JSON.stringify([forward, updates, proxy, policyDigest]);
    if (settings === this.appliedSettings) return;
    this.appliedSettings = settings;
    this.pendingRestart = this.stop().then(() => this.start(config));
  }

  /** Flushes the forwarders, so that a removed destination still receives the `config-changed` alert. */
  async stop(): Promise<void> {
    await this.pendingRestart;
    this.updater?.stop();
    await Promise.all(this.forwarders.map((forwarder) => forwarder.stop()));
    this.forwarders = [];
    this.updater = undefined;
  }

  private async start(config: Config): Promise<void> {
    const { forward, updates, proxy } = config;
    for (const destination of forward.to) {
      const [{ Forwarder }, { createSink }] = await Promise.all([
        import('../forwarding/forwarder.ts'),
        import('../forwarding/sinks.ts'),
      ]);
      this.forwarders.push(new Forwarder(destination, await createSink(destination, proxy), config, this.dependencies));
    }
    if (updates.content || updates.releases)
      this.updater = new (await import('../updater/updater.ts')).Updater(config, this.dependencies);
  }
}
