import { getPlatform } from '../../../../native/platform.ts';
import { Agent } from '../../../agent/agent.ts';
import { createLogger } from '../../../agent/core/logger.ts';
import { releaseMemoryWhenIdle } from '../../../agent/runtime/idle-memory.ts';
import { importShippedContent } from '../../../agent/service/shipped-content.ts';
import { locateInstance } from '../../../instance/paths.ts';
import { getAllProblems } from '../../../protocol/status.ts';
import { describeError, UserError } from '../../../common/errors.ts';
import { isAlert } from '../../../protocol/events/record.ts';
import { escapeControlCharacters } from '../../../common/text.ts';
import { formatRecords } from '../../format.ts';
import { EXIT_CODE, formatJsonLines, type CommonOptions } from '../../output.ts';

/** Longer than any RPC timeout. */
const HANG_TIMEOUT_SECONDS = 180;

export type AgentOptions = CommonOptions & { service?: boolean };

/** Prints alerts to stdout and status messages to stderr. */
function printAgentEvents(agent: Agent, json: boolean): void {
  // Monitoring continues if the output is closed or blocked. Skipped alerts are still in the history.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  agent.on('stored', (records) => {
    const alerts = records.filter((record) => isAlert(record));
    if (alerts.length > 0 && !process.stdout.writableNeedDrain)
      process.stdout.write(json ? formatJsonLines(alerts) : formatRecords(alerts));
  });

  let reportedProblems: string[] = [];
  let isReadyAnnounced = false;
  agent.on('status', () => {
    const status = agent.getStatus();
    const problems = getAllProblems(status);
    for (const problem of problems)
      if (!reportedProblems.includes(problem)) console.error(`Problem: ${escapeControlCharacters(problem)}`);
    if (reportedProblems.length > 0 && problems.length === 0) console.error('No problems are left.');
    reportedProblems = problems;
    if (isReadyAnnounced || !status.ready) return;
    isReadyAnnounced = true;
    console.error('Picket is monitoring. Press Ctrl-C to stop.');
    for (const { name, summary } of status.sensors) console.error(`  ${name.padEnd(12)} ${summary}`);
  });
}

/** Monitoring continues without the watchdog, which needs koffi. */
function startHangWatchdog(): void {
  try {
    getPlatform().startHangWatchdog?.(HANG_TIMEOUT_SECONDS);
  } catch (error) {
    createLogger('agent').warn('Cannot start the hang watchdog', error);
  }
}

export async function runAgent(options: AgentOptions): Promise<void> {
  const { promise: stopRequest, resolve: requestStop } = Promise.withResolvers<void>();
  // The desktop app stops the agent by closing the IPC channel, which works on Windows and when the app is killed.
  for (const event of ['SIGINT', 'SIGTERM', 'SIGHUP', 'disconnect']) process.on(event, requestStop);
  const manager = options.service
    ? await (await getPlatform().loadServiceManager()).connectReporter(requestStop)
    : undefined;
  try {
    const instance = locateInstance(options);
    if (instance.service)
      await (await import('../../../agent/service/service-directory.ts')).prepareServiceDirectory(instance);
    releaseMemoryWhenIdle();
    importShippedContent(instance);
    const agent = await Agent.start(instance, (startingAgent) =>
      printAgentEvents(startingAgent, options.json ?? false),
    );
    if (process.connected) process.send?.({ listening: true });
    manager?.reportReady();
    // Only under a supervisor that restarts the agent.
    if (manager || process.connected) startHangWatchdog();
    await stopRequest;
    await agent.stop();
    await manager?.reportStopped();
  } catch (error) {
    await manager?.reportStopped(describeError(error));
    if (error instanceof UserError && process.connected) {
      await new Promise((resolve) => process.send?.({ failure: error.message }, undefined, undefined, resolve));
    }
    throw error;
  }
  process.exit(EXIT_CODE.success);
}
