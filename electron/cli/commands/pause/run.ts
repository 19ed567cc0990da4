import { RpcClient } from '../../../instance/rpc-client.ts';
import { locateInstance } from '../../../instance/paths.ts';
import { MAX_PAUSE_MINUTES } from '../../../protocol/status.ts';
import { UserError } from '../../../common/errors.ts';
import { formatLocalTime, MINUTE_MS, parseDuration } from '../../../common/time.ts';
import { exitWhenOutputFails, formatJsonLines, writeOutput, type CommonOptions } from '../../output.ts';

async function withAgent<T>(options: CommonOptions, callback: (agent: RpcClient) => Promise<T>): Promise<T> {
  exitWhenOutputFails();
  const agent = await RpcClient.open(locateInstance(options));
  if (!agent) throw new UserError('Picket is not running. Start the app, or run: picket agent');
  return callback(agent).finally(() => agent.close());
}

export async function pauseMonitoring(duration: string, options: CommonOptions): Promise<void> {
  const minutes = (parseDuration(duration) ?? 0) / MINUTE_MS;
  if (minutes <= 0 || minutes > MAX_PAUSE_MINUTES)
    throw new UserError(`"${duration}" is not the length of a pause. Use one like 15m or 2h, up to 24h.`);
  const pauseState = await withAgent(options, (agent) => agent.call('pause', { minutes }));
  await writeOutput(
    options.json
      ? formatJsonLines([{ paused: pauseState }])
      : `Paused until ${formatLocalTime(pauseState.until)}. To end it sooner: picket resume\n`,
  );
}

export async function resumeMonitoring(options: CommonOptions): Promise<void> {
  await withAgent(options, (agent) => agent.call('resume', {}));
  await writeOutput(options.json ? formatJsonLines([{ paused: null }]) : 'Picket is monitoring.\n');
}
