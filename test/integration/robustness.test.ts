import { expect, test } from 'vitest';
import type { ModelRobustness } from '../../electron/protocol/robustness.ts';
import { isLinux, isRoot, parseLines, Sandbox } from '../support/sandbox.ts';
import { NOBODY_UID, ServiceSandbox } from '../support/service.ts';

test.runIf(isLinux)(
  'measures the header model and what a running agent has learned',
  { timeout: 240_000 },
  async () => {
    const sandbox = await new Sandbox({ learning: { days: 0, starts: 60 } }).start();
    await sandbox.run('sh', '-c', 'for i in $(seq 120); do sleep 3 & sleep 0.01; done; wait');
    await expect.poll(async () => (await sandbox.getStatus())?.learning.state).toBe('active');
    const { status, stdout, stderr } = await sandbox.runCli('robustness', '--json');
    expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
    const [peResult, processResult, , networkResult] = parseLines<ModelRobustness>(stdout);
    for (const { rows, agreement, attacks, evaded } of [peResult, processResult]) {
      expect([rows, attacks.length]).toEqual([100, 9]);
      expect(agreement).toBeGreaterThan(0.8);
      expect(evaded).toBeGreaterThan(0);
    }
    expect(peResult.evaded).toBeLessThan(0.6);
    expect(processResult.features.map(({ name }) => name)).not.toContain('the user');
    expect(networkResult).toMatchObject({
      model: 'network',
      rows: 0,
      skipped: expect.stringContaining('not yet seen'),
    });
  },
);

test.runIf(isLinux && isRoot)(
  'under the service, the robustness and family commands require an administrator',
  async () => {
    const service = await new ServiceSandbox().start();
    for (const command of [['robustness'], ['family', 'list']]) {
      const expectedResult = { status: 2, stdout: '', stderr: expect.stringContaining('Only an administrator') };
      expect(await service.runCliAsUser(NOBODY_UID, ...command)).toEqual(expectedResult);
    }
  },
);
