import { hash } from 'node:crypto';
import { version } from '../../../package.json';
import type { Caller } from '../../protocol/caller.ts';
import type { AgentStatus } from '../../protocol/status.ts';
import type { AgentComponents } from './agent-components.ts';
import { createPausedStatus } from './sensor-manager.ts';

function listProblems(agent: AgentComponents): string[] {
  return [
    agent.recordWriter.problem ?? agent.recordWriter.chain.problem,
    ...agent.configReloader.problems,
    agent.maintenance.problem,
    ...agent.outboundServices.problems,
    ...agent.contentManager.problems,
    ...agent.pipeline.services.failures.problems,
    ...(agent.sensorManager?.problems ?? []),
  ].filter((problem) => problem !== undefined);
}

export function getAgentStatus(agent: AgentComponents, caller: Caller): AgentStatus {
  const { sensorManager, instance } = agent;
  const { config } = agent.configReloader;
  const { sensors, learning } = sensorManager?.getStatus() ?? createPausedStatus();
  return {
    running: true,
    ready: sensorManager !== undefined && sensors.every(({ state }) => state !== 'starting' && state !== 'failed'),
    pid: process.pid,
    version,
    started: agent.startTimestamp,
    data: instance.data,
    config: instance.config,
    service: instance.service,
    administrator: caller.administrator,
    settingsVersion: hash('sha256', `${config.digest} ${config.policyDigest}`).slice(0, 8),
    paused: agent.pauseController.activePause,
    retention: agent.maintenance.getRetentionStatus(),
    content: agent.contentManager.store.packs.map(({ name, added, counts }) => ({ name, added, counts })),
    sensors,
    learning,
    attention: agent.queryService.getOpenIncidentSummary(caller),
    lastAlert: agent.recordReader.getLastSequence('alert'),
    ...agent.outboundServices.getStatus(),
    problems: listProblems(agent),
  };
}
