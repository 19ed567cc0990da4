import { ContentStore } from '../../../agent/content/content-store.ts';
import { loadSnapshot } from '../../../agent/detectors/anomaly/anomaly-detector.ts';
import { ACTIVITY_TYPES, createModelState, type ModelState } from '../../../agent/detectors/anomaly/model-state.ts';
import { createAnomalyTarget } from '../../../agent/robustness/anomaly-target.ts';
import { measureRobustness, type AttackTarget } from '../../../agent/robustness/measure.ts';
import { createPeTarget, readProfiles } from '../../../agent/robustness/pe-target.ts';
import { loadScannerResources, readBundledResources } from '../../../agent/scanner/scanner-resources.ts';
import { PACK_KINDS } from '../../../agent/scanner/pack-kinds.ts';
import { StateStore } from '../../../agent/store/state-store.ts';
import { canOpenData } from '../../../instance/ownership.ts';
import { locateInstance, type Instance } from '../../../instance/paths.ts';
import { startWasmBackend } from '../../../ml/wasm-backend.ts';
import { UserError } from '../../../common/errors.ts';
import { formatEvasionSummary, formatPercentage, type ModelRobustness } from '../../../protocol/robustness.ts';
import {
  exitWhenOutputFails,
  formatJsonLines,
  applyColor,
  writeOutput,
  ProgressLine,
  type CommonOptions,
} from '../../output.ts';
import { openHistory } from '../../store-client.ts';

const ROW_COUNT = 100;
const BAR_WIDTH = 20;
const TITLES: Record<ModelRobustness['model'], string> = {
  pe: 'The header model of Windows programs',
  process: 'Learned behaviour: program starts',
  file: 'Learned behaviour: written files',
  network: 'Learned behaviour: connections',
};
const UNTRAINED_RESULT = {
  skipped: 'Picket has not yet seen enough of these on this computer to have a model.',
  rows: 0,
  evaded: 0,
  agreement: 0,
  attacks: [],
  features: [],
};

async function loadModelState(instance: Instance): Promise<ModelState> {
  const database = await openHistory(instance);
  try {
    return database ? loadSnapshot(new StateStore(database)).knowledge : createModelState();
  } finally {
    database?.close();
  }
}

function formatReport(result: ModelRobustness): string {
  const { title, skipped, agreement, attacks, features } = result;
  if (skipped) return `${applyColor('bold', title)}\n  ${skipped}\n\n`;
  const formatBar = (name: string, fraction: number): string =>
    `    ${name.padEnd(38)}${formatPercentage(fraction).padStart(4)}  ${'█'.repeat(Math.round(BAR_WIDTH * fraction))}`.trimEnd();
  return [
    applyColor('bold', title),
    `  ${formatEvasionSummary(result)}. The stand-in agrees with the model on ${formatPercentage(agreement)}.`,
    applyColor('dim', '  Rows that evade, by attack'),
    ...attacks.map(({ attack, norm, evaded }) => formatBar(`${attack}, ${norm}`, evaded)),
    ...(features.length > 0 ? [applyColor('dim', '  What the evasions rely on')] : []),
    ...features.map(({ name, share }) => formatBar(name, share)),
    '\n',
  ].join('\n');
}

export async function reportRobustness(options: CommonOptions): Promise<void> {
  exitWhenOutputFails();
  const instance = locateInstance(options);
  if (!canOpenData(instance))
    throw new UserError('Only an administrator can measure robustness. Use sudo, or an elevated terminal.');
  const modelState = await loadModelState(instance);
  const stack = loadScannerResources(
    readBundledResources(false),
    new ContentStore(instance.content).loadFiles(PACK_KINDS.stack),
  ).getStackModel();
  const progress = new ProgressLine(!options.json);
  await startWasmBackend();
  const measureAndPrint = async (model: ModelRobustness['model'], target: AttackTarget | false): Promise<void> => {
    const title = TITLES[model];
    const measurement =
      target &&
      measureRobustness(target, ROW_COUNT, (fraction) => progress.showText(`${title}… ${formatPercentage(fraction)}`));
    const result = { model, title, ...(measurement || UNTRAINED_RESULT) };
    progress.clear();
    await writeOutput(options.json ? formatJsonLines([result]) : formatReport(result));
  };
  await measureAndPrint('pe', createPeTarget(stack, readProfiles()));
  for (const activity of ACTIVITY_TYPES)
    await measureAndPrint(
      activity,
      modelState[activity].members.length > 0 && createAnomalyTarget(activity, modelState[activity]),
    );
}
