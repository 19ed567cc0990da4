import { isDeepStrictEqual } from 'node:util';
import type { Instance } from '../../instance/paths.ts';
import type { RuleSummary } from '../../protocol/rules.ts';
import type { Pack } from '../../protocol/content.ts';
import { HOST_PLATFORM } from '../../instance/host-platform.ts';
import type { Config } from '../config/config.ts';
import { ContentStore } from '../content/content-store.ts';
import type { LinkedRules } from '../detectors/sigma/linking.ts';
import { loadDetectionSettings } from '../pipeline/detection-settings.ts';
import * as health from '../core/health-records.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import type { EventSink } from '../core/event-sink.ts';

const MAX_RULE_PROBLEMS = 5;

/** Loads the content packs into the pipeline of a running agent, and raises an alert for each change. */
export class ContentManager {
  readonly store: ContentStore;
  private config: Config | undefined;
  private rules: LinkedRules | undefined;

  constructor(
    instance: Instance,
    private readonly pipeline: Pipeline,
    private readonly eventSink: EventSink,
  ) {
    this.store = new ContentStore(instance.content).on('changed', () => this.config && this.loadContent(this.config));
  }

  get problems(): string[] {
    return [...this.store.problems, ...(this.rules?.problems.slice(0, MAX_RULE_PROBLEMS) ?? [])];
  }

  /** Loading the rules resets the counts of their correlations, so it is done only for new placeholders. */
  applyConfig(config: Config): void {
    const previousConfig = this.config;
    this.config = config;
    if (!isDeepStrictEqual(previousConfig?.rules.placeholders, config.rules.placeholders)) this.loadContent(config);
    else this.pipeline.applySettings({ disabledRules: config.rules.disabled, ransomware: config.ransomware });
  }

  listRuleSummaries(): RuleSummary[] {
    const { rules = [], correlations = [] } = this.rules ?? {};
    return [...rules, ...correlations].map(({ id, title, severity, author }) => ({ id, title, severity, author }));
  }

  addPack(pack: Pack): null {
    const getPackDigest = (): string | undefined => this.store.packs.find(({ name }) => name === pack.name)?.sha256;
    const previousDigest = getPackDigest();
    const previousAmendments = new Set(this.rules?.amendments);
    this.store.add(pack);
    if (this.rules?.amendments.some((amendment) => !previousAmendments.has(amendment)))
      this.eventSink.recordEvents([health.createRulesNarrowedAlert(pack.name)]);
    if (getPackDigest() !== previousDigest)
      this.eventSink.recordEvents([health.createContentChangedAlert(pack.name, previousDigest ? 'updated' : 'added')]);
    this.eventSink.notifyStatusChange();
    return null;
  }

  removePack(name: string): null {
    this.store.remove(name);
    this.eventSink.recordEvents([health.createContentChangedAlert(name, 'removed')]);
    return null;
  }

  private loadContent(config: Config): void {
    const { rules, ...otherSettings } = loadDetectionSettings(config, this.store);
    const product = HOST_PLATFORM.os;
    this.rules = { ...rules, rules: rules.rules.filter((rule) => (rule.product ?? product) === product) };
    this.pipeline.applySettings({ ...otherSettings, rules: this.rules });
  }
}
