import type { TraceEvent, ProcessObservation } from '../trace-events.ts';

/** Sorts topologically: each parent precedes its children, which pid order does not guarantee. */
export function sortParentsFirst(observations: ProcessObservation[]): ProcessObservation[] {
  const unvisitedByPid = new Map(observations.map((observation) => [observation.pid, observation]));
  return observations.flatMap(({ pid }) => {
    const lineage: ProcessObservation[] = [];
    for (let ancestor = unvisitedByPid.get(pid); ancestor; ancestor = unvisitedByPid.get(ancestor.parentPid)) {
      unvisitedByPid.delete(ancestor.pid);
      lineage.push(ancestor);
    }
    return lineage.reverse();
  });
}

/** Computes the differences between successive process lists. */
export class ProcessListDiffer {
  private processesByPid = new Map<number, { start: number; name: string }>();

  /** `toleranceMs` is the maximum difference in one process's start time between lists. */
  constructor(private readonly toleranceMs: number) {}

  diffList(list: (ProcessObservation & { name: string })[]): TraceEvent[] {
    const unmatchedByPid = this.processesByPid;
    this.processesByPid = new Map();
    const observations = list.flatMap((observation) => {
      const previousState = unmatchedByPid.get(observation.pid);
      const isSameProcess =
        previousState !== undefined && Math.abs(previousState.start - observation.start) <= this.toleranceMs;
      const start = isSameProcess ? previousState.start : observation.start;
      if (isSameProcess) unmatchedByPid.delete(observation.pid);
      this.processesByPid.set(observation.pid, { start, name: observation.name });
      return isSameProcess && previousState.name === observation.name ? [] : { ...observation, start };
    });
    return [
      ...[...unmatchedByPid.keys()].map((pid): TraceEvent => ({ type: 'exit', pid })),
      ...sortParentsFirst(observations),
    ];
  }
}
