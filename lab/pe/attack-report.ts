// Attacks the stack with and without its guard, on the malware of the test split.
import { measureRobustness } from '../../electron/agent/robustness/measure.ts';
import { createPeTarget, readProfiles } from '../../electron/agent/robustness/pe-target.ts';
import { loadScannerResources, readBundledResources } from '../../electron/agent/scanner/scanner-resources.ts';
import { classifyHeaders, type PeModel } from '../../electron/agent/scanner/pe/model.ts';
import { startWasmBackend } from '../../electron/ml/wasm-backend.ts';
import { formatPercent, printTable } from '../report.ts';
import { trainStack } from './stack-training.ts';
import {
  deduplicateSamples,
  PRESENT_DAY_TABLE,
  loadPresentDaySamples,
  loadPublicSamples,
  type Sample,
} from './tables.ts';

const ATTACKED_ROW_COUNT = 300;

export async function reportAttacks(): Promise<void> {
  await startWasmBackend();
  const samples = deduplicateSamples([...loadPresentDaySamples(), ...loadPublicSamples()]);
  const testSamples = samples.filter(({ split }) => split === 'test');
  const malware = testSamples.filter((sample) => sample.isMalware);
  const evaluateModel = (name: string, model: PeModel): Record<string, string> => {
    const formatFlaggedRate = (rows: Sample[]): string => {
      const count = rows.filter(({ headers }) => classifyHeaders(model, headers).verdict !== 'clean').length;
      return `${count} of ${rows.length} (${formatPercent(count, rows.length)})`;
    };
    const { evaded, agreement, attacks, features } = measureRobustness(
      createPeTarget(
        model,
        readProfiles(),
        malware.map(({ headers }) => headers),
      ),
      ATTACKED_ROW_COUNT,
    );
    console.log(
      `${name}, evasions rely on: ${features.map(({ name, share }) => `${name} ${formatPercent(share, 1, 0)}`).join(', ')}`,
    );
    return {
      'malware flagged': formatFlaggedRate(malware),
      'benign flagged': formatFlaggedRate(testSamples.filter((sample) => !sample.isMalware)),
      'present-day flagged': formatFlaggedRate(testSamples.filter(({ table }) => table === PRESENT_DAY_TABLE)),
      "stand-in's agreement": formatPercent(agreement, 1),
      ...Object.fromEntries(
        attacks.map((result) => [`evade ${result.attack}, ${result.norm}`, formatPercent(result.evaded, 1)]),
      ),
      'evade by any attack': formatPercent(evaded, 1),
    };
  };
  const unhardenedColumn = evaluateModel(
    'Unhardened',
    trainStack(
      samples.filter(({ split }) => split === 'train'),
      false,
    ),
  );
  const shippedColumn = evaluateModel('Shipped', loadScannerResources(readBundledResources(false), []).getStackModel());
  printTable(
    `The test split. Each model gets a stand-in and attacks of its own, on ${ATTACKED_ROW_COUNT} malware rows that it flags`,
    Object.keys(unhardenedColumn).map((metric) => ({
      measure: metric,
      unhardened: unhardenedColumn[metric]!,
      shipped: shippedColumn[metric]!,
    })),
  );
}
