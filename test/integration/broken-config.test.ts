import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { EICAR } from '../support/samples.ts';
import { runPicket, Sandbox } from '../support/sandbox.ts';

test('a mistyped configuration is replaced by the last good one at the next start, with an alert', async () => {
  const sandbox = await new Sandbox({ retention: { days: 400 } }).start();
  await sandbox.stop();
  sandbox.writeConfig('retention:\n  dayz: 1\n');
  for (const command of ['events', 'alerts', 'incidents', 'exceptions', 'verify'])
    expect([command, (await sandbox.runCli(command)).status]).toEqual([command, 0]);

  const otherConfigPath = join(sandbox.rootDirectory, 'other.yaml');
  writeFileSync(otherConfigPath, 'nonsense');
  expect((await runPicket(['agent', '--data', sandbox.dataDirectory, '--config', otherConfigPath])).status).toBe(2);

  await sandbox.start();
  writeFileSync(join(sandbox.watchedDirectory, 'eicar.com'), EICAR);
  await sandbox.waitForAlert('eicar.com');
  expect(await sandbox.listAlerts('action:config-rejected')).toHaveLength(1);
  expect((await sandbox.getStatus())!.problems).toEqual([expect.stringMatching(/retention.dayz.*last good settings/)]);
  const agent = (await sandbox.connect())!;
  onTestFinished(() => agent.close());
  expect(await agent.call('settings', {})).toMatchObject({
    values: { 'retention.days': 400 },
    problem: expect.stringContaining('retention.dayz'),
  });
  await expect(agent.call('changeSettings', { changes: { 'retention.days': 500 } })).rejects.toThrow('dayz');
  expect(statSync(join(sandbox.dataDirectory, 'last-good-config.json')).mode & 0o777).toBe(
    process.platform === 'win32' ? 0o666 : 0o600,
  );
});
