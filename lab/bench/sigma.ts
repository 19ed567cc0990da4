// Compares the compiled matcher with the naive one, on all SigmaHQ rules and real process events, with no caching.
import { ProcessAncestry } from '../../electron/agent/detectors/process-ancestry.ts';
import { appliesTo, linkRules } from '../../electron/agent/detectors/sigma/linking.ts';
import { Matcher } from '../../electron/agent/detectors/sigma/matcher.ts';
import { RecordFields } from '../../electron/agent/detectors/sigma/field-mapping.ts';
import type { Fields } from '../../electron/agent/detectors/sigma/rule.ts';
import { formatInteger } from '../../electron/common/text.ts';
import { LAPTOP_RECORDING, OTRF_WINDOWS, readProcessStarts, loadSigmaHqRules } from '../recordings.ts';
import { printTable } from '../report.ts';
import { createNaiveMatcher } from '../sigma/naive-matcher.ts';
import { measureMinCpuSeconds } from './cpu-time.ts';

const RUN_COUNT = 5;
const COMPILED_PASS_COUNT = 20;

export function benchSigma(): void {
  const { rules } = linkRules(loadSigmaHqRules().documents, {});
  const conditions = rules
    .filter((rule) => appliesTo(rule, { product: 'windows', category: 'process_creation' }))
    .map(({ condition }) => condition);
  const compiledMatcher = new Matcher(conditions, () => {});
  const matchNaively = createNaiveMatcher(conditions);
  const ancestry = new ProcessAncestry();

  const recordings = {
    'office laptop': [LAPTOP_RECORDING],
    'OTRF attacks': [OTRF_WINDOWS],
    both: [LAPTOP_RECORDING, OTRF_WINDOWS],
  };
  const rows = Object.entries(recordings).map(([recording, files]) => {
    const events = files.flatMap(readProcessStarts).map(({ event }) => event);
    const measureEventRate = (passCount: number, match: (fields: Fields) => unknown): number =>
      (passCount * events.length) /
      measureMinCpuSeconds(RUN_COUNT, () => {
        for (let pass = 0; pass < passCount; pass++)
          for (const event of events) match(new RecordFields(event, 'process_creation', ancestry));
      });
    const [compiledRate, naiveRate] = [
      measureEventRate(COMPILED_PASS_COUNT, (fields) => compiledMatcher.match(fields)),
      measureEventRate(1, matchNaively),
    ];
    return {
      recording,
      events: formatInteger(events.length),
      compiled: formatInteger(Math.round(compiledRate)),
      plain: formatInteger(Math.round(naiveRate)),
      ratio: `${(compiledRate / naiveRate).toFixed(0)}×`,
    };
  });
  printTable(
    `Events for each second of CPU time, with ${rules.length} rules loaded, of which ${conditions.length} are for these events. Best of ${RUN_COUNT}`,
    rows,
  );
}
