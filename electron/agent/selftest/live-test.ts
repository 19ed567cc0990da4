import { randomBytes } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { RpcClient } from '../../instance/rpc-client.ts';
import { findAllRecords } from '../../instance/paging.ts';
import type { AgentStatus } from '../../protocol/status.ts';
import { tryOrUndefined } from '../../common/errors.ts';
import type { Stored } from '../../protocol/events/record.ts';
import type { SelfTestResult } from '../../protocol/selftest.ts';
import type { SettingValues } from '../../protocol/settings.ts';
import { EICAR } from './synthetic-inputs.ts';
import { waitUntil } from './wait-until.ts';
import { listWatchRoots } from './watch-roots.ts';

/** Tests the running agent end to end, from the EICAR file to a notification, then removes the file. */
export async function runLiveTest(
  agent: RpcClient,
  { config, lastAlert }: AgentStatus,
  values: SettingValues,
): Promise<SelfTestResult> {
  const name = `picket-test-${randomBytes(3).toString('hex')}.com`;
  const path = listWatchRoots(config, values, name)
    .filter(({ integrity }) => !integrity)
    .map((root) => resolve(root.path, name))
    .find((candidate) => tryOrUndefined(() => (writeFileSync(candidate, EICAR, { flag: 'wx' }), true)));
  if (!path)
    return {
      detector: 'agent',
      trigger: 'Nothing, because no folder that you can write to is watched',
      arrived: false,
    };

  let alert: Stored | undefined;
  try {
    const search = { kind: 'alert', query: `file:${name} verdict:malicious`, after: lastAlert, limit: 1 } as const;
    await waitUntil(async () => ([alert] = await findAllRecords(agent, search)).length > 0);
  } finally {
    rmSync(path, { force: true });
  }
  const incident = alert?.picket?.incident;
  // Resolve the incident only if all its alerts are about test files.
  if (
    incident &&
    (await agent.call('incident', { incident })).alerts.every(({ file }) => file?.name.startsWith('picket-test-'))
  )
    await agent.call('review', { incident, state: 'resolved', through: alert!.event.sequence });
  return {
    detector: 'agent',
    trigger: `Saved the test file in ${dirname(path)}`,
    arrived: alert !== undefined,
    alert: alert?.message,
  };
}
