import { unwatchFile, watchFile } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../../common/errors.ts';
import { MINUTE_MS, SECOND_MS } from '../../common/time.ts';
import type { Instance } from '../../instance/paths.ts';
import type { Caller } from '../../protocol/caller.ts';
import type { SettingChanges, Settings } from '../../protocol/settings.ts';
import type { ConfigFiles } from '../config/config-files.ts';
import type { Config } from '../config/config.ts';
import type { EventSink } from '../core/event-sink.ts';
import { createConfigChangedAlert, createSettingsChangedAlert, pairWithEvent } from '../core/health-records.ts';
import type { StateStore } from '../store/state-store.ts';

const POLL_INTERVAL_MS = 1.5 * SECOND_MS;
/** An editor truncates a file before it writes it, and an empty configuration selects the default watch roots. */
const DEBOUNCE_MS = 300;

export interface ConfigReloaderDependencies {
  instance: Instance;
  configFiles: ConfigFiles;
  state: StateStore;
  eventSink: EventSink;
  /** Called after every reload, whether or not `config` has changed. Calls never overlap. */
  onReloaded(config: Config): Promise<void>;
}

/** Follows the configuration and policy files, announces their changes, and serializes all reconfiguration. */
export class ConfigReloader {
  config: Config;
  private pendingOperation: Promise<unknown> = Promise.resolve();
  private isStopped = false;

  constructor(private readonly dependencies: ConfigReloaderDependencies) {
    this.config = dependencies.configFiles.getConfig();
  }

  get problems(): string[] {
    return this.dependencies.configFiles.problems;
  }

  start(): void {
    const { instance, configFiles, eventSink } = this.dependencies;
    eventSink.recordEvents(configFiles.reloadFiles());
    this.announceExternalEdit();
    const scheduleReload = (): void => void this.runExclusive(() => sleep(DEBOUNCE_MS).then(() => this.readFiles()));
    for (const file of [instance.config, instance.policy])
      watchFile(file, { interval: POLL_INTERVAL_MS }, scheduleReload);
    // The same settings resolve to more watch roots once a user is added, and a pause can expire during system sleep.
    setInterval(scheduleReload, MINUTE_MS).unref();
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    const { instance } = this.dependencies;
    for (const file of [instance.config, instance.policy]) unwatchFile(file);
    await this.pendingOperation;
  }

  reloadConfig(): Promise<void> {
    return this.runExclusive(() => this.readFiles());
  }

  /** Resolves when the changes are in effect. */
  changeSettings(changes: SettingChanges, caller: Caller): Promise<Settings> {
    const { instance, configFiles, state, eventSink } = this.dependencies;
    return this.runExclusive(async () => {
      const { changeSettings, readSettings } = await import('../config/settings.ts');
      // Apply any pending external edit first, so that it is not attributed to `caller`.
      await this.readFiles();
      changeSettings(instance, changes);
      eventSink.recordEvents(configFiles.reloadFiles());
      const { digest } = configFiles.getConfig();
      if (digest !== this.config.digest)
        eventSink.recordEvents(pairWithEvent(createSettingsChangedAlert(Object.keys(changes), caller)), () =>
          state.set('configDigest', digest),
        );
      await this.readFiles();
      return readSettings(instance);
    });
  }

  /** `operation` starts after the previous one settles. */
  private runExclusive<T>(operation: () => Promise<T>): Promise<T> {
    const result = this.pendingOperation.then(operation);
    this.pendingOperation = result.catch((error: unknown) => {
      if (!(error instanceof UserError)) throw error;
    });
    return result;
  }

  private async readFiles(): Promise<void> {
    if (this.isStopped) return;
    const { configFiles, eventSink } = this.dependencies;
    eventSink.recordEvents(configFiles.reloadFiles());
    const previousDigest = this.config.digest;
    this.config = configFiles.getConfig();
    if (this.config.digest !== previousDigest) this.announceExternalEdit();
    await this.dependencies.onReloaded(this.config);
  }

  /** `changeSettings` stores the digest of its own edits, so only other edits differ from the stored one. */
  private announceExternalEdit(): void {
    const { instance, state, eventSink } = this.dependencies;
    const { digest } = this.config;
    const hasChanged = (state.get('configDigest') ?? digest) !== digest;
    eventSink.recordEvents(hasChanged ? pairWithEvent(createConfigChangedAlert(instance.config)) : [], () =>
      state.set('configDigest', digest),
    );
  }
}
