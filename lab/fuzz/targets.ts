import {
  createBundleTarget,
  createFamilyTarget,
  createLightGbmTarget,
  createListTarget,
  createPackTarget,
  createStackTarget,
  createYaraTarget,
} from './content.ts';
import { createProtocolTarget } from './protocol.ts';
import { createCaptureTarget, createRecordingTarget } from './recordings.ts';
import { createArchiveTarget, createElfTarget, createPeTarget, createSignatureTarget } from './scanned-files.ts';
import type { FuzzTarget } from './target.ts';
import { createConfigurationTarget, createQueryTarget, createRegexTarget, createSigmaTarget } from './text-input.ts';

/** `runCount` runs take about ten seconds. */
export const TARGETS: Record<string, { start: () => FuzzTarget | Promise<FuzzTarget>; runCount: number }> = {
  pe: { start: createPeTarget, runCount: 8000 },
  elf: { start: createElfTarget, runCount: 50_000 },
  signatures: { start: createSignatureTarget, runCount: 3000 },
  archives: { start: createArchiveTarget, runCount: 5000 },
  captures: { start: createCaptureTarget, runCount: 10_000 },
  recordings: { start: createRecordingTarget, runCount: 20_000 },
  sigma: { start: createSigmaTarget, runCount: 2000 },
  regexes: { start: createRegexTarget, runCount: 30_000 },
  queries: { start: createQueryTarget, runCount: 100_000 },
  configuration: { start: createConfigurationTarget, runCount: 2000 },
  lists: { start: createListTarget, runCount: 5000 },
  yara: { start: createYaraTarget, runCount: 500 },
  lightgbm: { start: createLightGbmTarget, runCount: 20_000 },
  stack: { start: createStackTarget, runCount: 1500 },
  families: { start: createFamilyTarget, runCount: 800 },
  bundles: { start: createBundleTarget, runCount: 8000 },
  packs: { start: createPackTarget, runCount: 10_000 },
  protocol: { start: createProtocolTarget, runCount: 3000 },
};
