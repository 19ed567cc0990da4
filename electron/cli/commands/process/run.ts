import { controlProcess } from '../../../agent/response/actions/control-process.ts';
import { describeResponse } from '../../../agent/response/response-event.ts';
import { RpcClient } from '../../../instance/rpc-client.ts';
import { locateInstance } from '../../../instance/paths.ts';
import { UserError } from '../../../common/errors.ts';
import type { ProcessVerb } from '../../../protocol/response.ts';
import { escapeControlCharacters } from '../../../common/text.ts';
import { exitWhenOutputFails, formatJsonLines, writeOutput, type CommonOptions } from '../../output.ts';
import { withWriter } from '../../store-writer.ts';

export async function actOnProcess(
  verb: ProcessVerb,
  target: string,
  options: CommonOptions & { incident?: string },
): Promise<void> {
  exitWhenOutputFails();
  const instance = locateInstance(options);
  const agent = await RpcClient.fetchStatus(instance);
  const response = await withWriter(instance, async (writer) => {
    const outcome = await controlProcess(verb, target, options.incident, { instance, agentPid: agent?.pid });
    await writer.call('recordResponse', { ...outcome, incident: options.incident });
    return outcome;
  });
  const sentence = `Picket ${describeResponse(response)}`;
  if (response.error) throw new UserError(`${sentence}: ${response.error}.`);
  await writeOutput(options.json ? formatJsonLines([response]) : `${escapeControlCharacters(sentence)}.\n`);
}
