import { DEFAULT_LEARNING } from '../../electron/agent/config/config.ts';
import { getBuiltInRules } from '../../electron/agent/detectors/sigma/built-in-rules.ts';
import { linkRules, type LinkedRules } from '../../electron/agent/detectors/sigma/linking.ts';
import { Replay, type ReplayResult } from '../../electron/agent/replay/replay.ts';
import type { PicketRecord } from '../../electron/protocol/events/record.ts';
import { createLazyGetter } from '../../electron/common/lazy.ts';
import { loadSigmaHqRules } from '../recordings.ts';

export const RULE_SETS = {
  'no rules': (): LinkedRules => linkRules([], {}),
  'built-in': createLazyGetter(() => linkRules(getBuiltInRules(), {})),
  'built-in and SigmaHQ': createLazyGetter(() =>
    linkRules([...getBuiltInRules(), ...loadSigmaHqRules().documents], {}),
  ),
};
export type RuleSetName = keyof typeof RULE_SETS;

/** Replays `events` as `picket replay` does. `learningSettings` defaults to the product's. */
export function replayEvents(
  events: PicketRecord[],
  rules: RuleSetName,
  learningSettings = DEFAULT_LEARNING,
  isGateEnabled = true,
): ReplayResult[] {
  const replay = new Replay({ rules: RULE_SETS[rules]() }, learningSettings, isGateEnabled);
  return events.map((event) => replay.run(event));
}
