// Combines the isolated run of each detector with the state of the running agent.
import type { RpcClient } from '../../instance/rpc-client.ts';
import type { SelfTestResult } from '../../protocol/selftest.ts';
import { getCoverage, type Coverage } from './coverage.ts';
import { runLiveTest } from './live-test.ts';
import { waitUntil } from './wait-until.ts';

const NOT_RUNNING = 'Picket is not running.';
const PAUSED = 'Picket is paused.';

function applyCoverage(result: SelfTestResult, { problems, limits }: Coverage): SelfTestResult {
  const hasPassed = result.arrived && problems.length === 0;
  return { ...result, arrived: hasPassed, alert: hasPassed ? result.alert : undefined, problems, limits };
}

/** Appends the agent's own result. A detector passes only if `agent` would raise its alert too. */
export async function checkAgainstAgent(
  isolatedResults: SelfTestResult[],
  agent: RpcClient | undefined,
): Promise<SelfTestResult[]> {
  const failAll = (problem: string): SelfTestResult[] =>
    [
      ...isolatedResults,
      { detector: 'agent' as const, trigger: `Nothing, because ${problem.slice(0, -1)}`, arrived: false },
    ].map((result) => applyCoverage(result, { problems: [problem], limits: [] }));
  if (!agent) return failAll(NOT_RUNNING);
  await waitUntil(async () => (await agent.call('status', {})).sensors.every(({ state }) => state !== 'starting'));
  const [status, { values }, rules] = await Promise.all([
    agent.call('status', {}),
    agent.call('settings', {}),
    agent.call('rules', {}),
  ]);
  if (status.paused) return failAll(PAUSED);
  const liveResult = await runLiveTest(agent, status, values);
  return [...isolatedResults, liveResult].map((result) => {
    if (result.detector === 'agent') return applyCoverage(result, { problems: [], limits: [] });
    const { problems, limits } = getCoverage(result.detector, { status, values, rules });
    const isUnconfirmed = result.detector === 'scan' && !liveResult.arrived;
    return applyCoverage(result, {
      problems: isUnconfirmed ? [...problems, 'The running agent did not find the test file.'] : problems,
      limits,
    });
  });
}
