// Splices held-out attacks into the laptop's benign activity, to evaluate the anomaly detector.
import { isProcessStart } from '../../electron/protocol/events/event-types.ts';
import { DEFAULT_LEARNING } from '../../electron/agent/config/config.ts';
import { ProcessAncestry } from '../../electron/agent/detectors/process-ancestry.ts';
import { createModelState, type ModelState } from '../../electron/agent/detectors/anomaly/model-state.ts';
import { Learner } from '../../electron/agent/detectors/anomaly/learner.ts';
import { normalizeText } from '../../electron/agent/detectors/anomaly/observation.ts';
import { SigmaDetector } from '../../electron/agent/detectors/sigma/sigma-detector.ts';
import { linkRules } from '../../electron/agent/detectors/sigma/linking.ts';
import type { PicketRecord } from '../../electron/protocol/events/record.ts';
import { isActionableSeverity } from '../../electron/protocol/events/severity.ts';
import { LAPTOP_RECORDING, OTRF_WINDOWS, readEvents, readRecordings, loadSigmaHqRules } from '../recordings.ts';
import { formatPercent, printTable } from '../report.ts';

/** Splice positions, as counts of the laptop's benign process starts. Recordings are assigned round-robin. */
const SPLICE_INDICES = [700, 1000, 1300];
const EMPTY_LABEL_PROVIDER = { isInOpenIncident: () => false, expectedFactKeys: new Set<number>() };

/**
 * The recordings are unlabelled, so a chain is a start that matches a SigmaHQ rule of level medium or above, and its
 * descendants.
 */
function splitRecording(
  starts: PicketRecord[],
  rules: SigmaDetector,
): { chain: PicketRecord[]; background: PicketRecord[] } {
  const chainEntityIds = new Set<string | undefined>();
  for (const start of starts) {
    const { entity_id, parent } = start.process!;
    const isMatched = rules
      .detectAlerts(start)
      .some(({ picket }) => isActionableSeverity(picket.severity) && picket.evidence);
    if (isMatched || chainEntityIds.has(parent?.entity_id)) chainEntityIds.add(entity_id);
  }
  const isInChain = ({ process }: PicketRecord): boolean => chainEntityIds.has(process!.entity_id);
  return {
    chain: starts.filter(isInChain),
    background: chainEntityIds.size > 0 ? starts.filter((start) => !isInChain(start)) : [],
  };
}

/** Shifts `starts` to the time of `precedingEvent` and assigns them to `user`, so that neither leaks the label. */
function rebaseEvents(starts: PicketRecord[], precedingEvent: PicketRecord, user: string): PicketRecord[] {
  const shiftMs = Date.parse(precedingEvent['@timestamp']) - Date.parse(starts[0]!['@timestamp']);
  const replaceUserName = (text: string | undefined): string | undefined =>
    text?.replace(/(?<=\\users\\)(?!public)[^\\"]+/gi, () => user.split('\\').at(-1)!);
  return starts.map((start) => {
    const process = start.process!;
    return {
      ...start,
      '@timestamp': new Date(Date.parse(start['@timestamp']) + shiftMs).toISOString(),
      user: start.user?.name.startsWith('NT AUTHORITY') ? start.user : { name: user },
      process: {
        ...process,
        executable: replaceUserName(process.executable),
        command_line: replaceUserName(process.command_line),
      },
    };
  });
}

function getParentChildKey({ process }: PicketRecord): string {
  return normalizeText(`${process!.parent?.name} ${process!.name}`);
}

export function reportSplices(): void {
  const benignEvents = readEvents(LAPTOP_RECORDING).flatMap(({ event, isIntrusion }) => (isIntrusion ? [] : event));
  const user = benignEvents.map((event) => event.user!.name).find((name) => !name.startsWith('NT AUTHORITY'))!;
  const learner = new Learner(createModelState(), DEFAULT_LEARNING, EMPTY_LABEL_PROVIDER);
  const pairs = new Set<string>();
  const hosts: { modelState: ModelState; pairs: Set<string>; lastEvent: PicketRecord }[] = [];
  const falseAlarmCounts = { learned: 0, baseline: 0 };
  benignEvents.forEach((event, index) => {
    const { alert } = learner.observeEvent(event);
    learner.trainSynchronously();
    falseAlarmCounts.learned += Number(index >= SPLICE_INDICES[0]! && alert !== undefined);
    falseAlarmCounts.baseline += Number(index >= SPLICE_INDICES[0]! && !pairs.has(getParentChildKey(event)));
    pairs.add(getParentChildKey(event));
    if (SPLICE_INDICES.includes(index + 1))
      hosts.push({ modelState: structuredClone(learner.state), pairs: new Set(pairs), lastEvent: event });
  });

  const rules = new SigmaDetector(linkRules(loadSigmaHqRules().documents, {}), new ProcessAncestry());
  const recordings = [...readRecordings(OTRF_WINDOWS).values()].map((events) =>
    splitRecording(events.filter(isProcessStart), rules),
  );
  const formatDetectionRate = (subset: 'chain' | 'background', method: 'learned' | 'baseline'): string => {
    const detections = recordings.flatMap(({ [subset]: starts }, index) => {
      if (starts.length === 0) return [];
      const host = hosts[index % hosts.length]!;
      if (method === 'baseline') return starts.some((start) => !host.pairs.has(getParentChildKey(start)));
      const hostLearner = new Learner(structuredClone(host.modelState), DEFAULT_LEARNING, EMPTY_LABEL_PROVIDER);
      return rebaseEvents(starts, host.lastEvent, user).some((start) => hostLearner.observeEvent(start).alert);
    });
    const hitCount = detections.filter(Boolean).length;
    return `${hitCount} of ${detections.length} (${formatPercent(hitCount, detections.length)})`;
  };
  printTable(
    "OTRF's attack chains spliced into the laptop's ordinary days, with no rules",
    (['learned', 'baseline'] as const).map((method) => ({
      detector: method === 'learned' ? 'learned behaviour' : 'baseline: any new pair of parent and child',
      'chains found': formatDetectionRate('chain', method),
      "the same recordings' other starts flagged": formatDetectionRate('background', method),
      [`alerts on the laptop's own ${benignEvents.length - SPLICE_INDICES[0]!} later starts`]: falseAlarmCounts[method],
    })),
  );
}
