import type { Config } from '../config/config.ts';
import type { ContentStore } from '../content/content-store.ts';
import { INDICATOR_KIND, Indicators } from '../content/indicators.ts';
import { loadRules, SIGMA_KIND } from '../detectors/sigma/stored-rules.ts';
import type { DetectionSettings } from './pipeline.ts';

/** Builds the settings of a live or replay pipeline from the configuration and the content packs. */
export function loadDetectionSettings(
  config: Config,
  contentStore: ContentStore,
): Required<Omit<DetectionSettings, 'exceptions' | 'digestKey'>> {
  return {
    rules: loadRules(contentStore.loadFiles(SIGMA_KIND), config.rules.placeholders),
    disabledRules: config.rules.disabled,
    indicators: new Indicators(contentStore.loadFiles(INDICATOR_KIND)),
    ransomware: config.ransomware,
  };
}
