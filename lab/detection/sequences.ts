// Collective anomalies on ADFA-LD, with the sequence model that learns the order of a program's children.
import { Frequencies, SEQUENCE_ORDER, createSequenceFacts, type Fact } from '../../electron/ml/frequencies.ts';
import { computeMean, getQuantile, computeRocAuc, sortAscending } from '../../electron/ml/statistics.ts';
import { readTable } from '../data.ts';
import { formatPercent, printTable } from '../report.ts';

const STIDE_WINDOW_SIZE = 6;
const FALSE_ALARM_RATES = [0.01, 0.05, 0.15];

function toSequenceFacts(calls: number[]): Fact[][] {
  return calls.map((call, index) =>
    createSequenceFacts(0, calls.slice(Math.max(0, index - SEQUENCE_ORDER), index), call),
  );
}

function toSlidingWindows(calls: number[]): string[] {
  return calls.slice(STIDE_WINDOW_SIZE - 1).map((_, start) => calls.slice(start, start + STIDE_WINDOW_SIZE).join());
}

export function reportSequences(): void {
  const traces = readTable('host/adfa-ld/traces.csv.gz').map(({ split, syscalls }) => ({
    split,
    calls: syscalls!.split(' ').map(Number),
  }));
  const trainingTraces = traces.filter(({ split }) => split === 'training');
  const frequencies = new Frequencies();
  for (const { calls } of trainingTraces) for (const fact of toSequenceFacts(calls).flat()) frequencies.addFact(fact);
  const trainingWindows = new Set(trainingTraces.flatMap(({ calls }) => toSlidingWindows(calls)));

  const detectors: Record<string, (calls: number[]) => number> = {
    'mean surprise, given the last three': (calls) =>
      computeMean(toSequenceFacts(calls).map((facts) => frequencies.computeSurprise(facts))),
    'baseline: mean rarity of single calls': (calls) =>
      computeMean(calls.map((call) => frequencies.computeSurprise(createSequenceFacts(0, [], call)))),
    'baseline: share of unseen runs of six': (calls) =>
      computeMean(toSlidingWindows(calls).map((window) => Number(!trainingWindows.has(window)))),
  };
  const testTraces = traces.filter(({ split }) => split !== 'training');
  const labels = testTraces.map(({ split }) => Number(split === 'attack'));
  const rows = Object.entries(detectors).map(([detector, scoreTrace]) => {
    const scores = testTraces.map(({ calls }) => scoreTrace(calls));
    const normalScores = sortAscending(scores.filter((_, index) => !labels[index]));
    const attackScores = scores.filter((_, index) => labels[index]);
    const recallCells = FALSE_ALARM_RATES.map(
      (rate) =>
        [
          `found at ${100 * rate}% false`,
          formatPercent(
            attackScores.filter((attackScore) => attackScore > getQuantile(normalScores, 1 - rate)).length,
            attackScores.length,
          ),
        ] as const,
    );
    return { detector, 'ROC-AUC': computeRocAuc(scores, labels).toFixed(3), ...Object.fromEntries(recallCells) };
  });
  printTable(`ADFA-LD: ${trainingTraces.length} normal traces to learn from, and ${testTraces.length} to judge`, rows);
}
