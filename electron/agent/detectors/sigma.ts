import { listEventTypes } from '../../protocol/events/event-types.ts';
import type { DetectorDefinition } from './detector.ts';
import { SigmaDetector } from './sigma/sigma-detector.ts';

export const sigmaDetector: DetectorDefinition = {
  id: 'rule',
  eventTypes: listEventTypes(({ sigma }) => sigma !== undefined),
  create({ ancestry }) {
    let detector: SigmaDetector | undefined;
    return {
      configure({ rules }) {
        if (rules) detector = new SigmaDetector(rules, ancestry);
      },
      detect: (event) => detector?.detectAlerts(event) ?? [],
      reevaluate: (enrichedEvent, originalEvent) => detector?.detectAlerts(enrichedEvent, originalEvent) ?? [],
    };
  },
};
