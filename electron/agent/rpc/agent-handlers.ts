import type { AgentComponents } from '../runtime/agent-components.ts';
import { getAgentStatus } from '../runtime/status-reporter.ts';
import { getUsedBytes } from '../store/retention.ts';
import { createReadHandlers, createWriteHandlers } from './handlers.ts';
import type { Handlers } from './server.ts';

/** The handlers of a running agent. `agent.sensorManager` is read at each call, because a pause replaces it. */
export function createAgentHandlers(agent: AgentComponents): Handlers {
  const { instance, database, recordWriter, contentManager, pauseController } = agent;
  return {
    ...createReadHandlers(agent.queryService),
    ...createWriteHandlers(agent.incidentService),
    status: (_, caller) => getAgentStatus(agent, caller),
    getLastSequence: () => recordWriter.sequence,
    cost: () => agent.resourceMeter.getUsage(getUsedBytes(database)),
    traffic: () => agent.sensorManager?.getTrafficView() ?? { talkers: agent.pipeline.services.connections.talkers },
    rehash: async () => (await agent.sensorManager?.rehashFiles()) ?? null,
    checkpoint: () => recordWriter.chain.signHead().then(() => null),
    addContent: (pack) => contentManager.addPack(pack),
    removeContent: ({ name }) => contentManager.removePack(name),
    rules: () => contentManager.listRuleSummaries(),
    settings: async () => (await import('../config/settings.ts')).readSettings(instance),
    changeSettings: ({ changes }, caller) => agent.configReloader.changeSettings(changes, caller),
    countDroppedEntries: async ({ changes }) =>
      (await import('../runtime/settings-preview.ts')).countDroppedEntries(instance, database, changes),
    previewRetention: (policy) => agent.maintenance.previewRetention(policy),
    pause: ({ minutes }, caller) => pauseController.pauseMonitoring(minutes, caller),
    resume: (_, caller) => pauseController.resumeMonitoring(caller),
  };
}
