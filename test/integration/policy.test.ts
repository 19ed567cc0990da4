// The agent runs in a separate mount namespace, so that concurrent tests do not see the policy.
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isPrivileged, Sandbox } from '../support/sandbox.ts';

test.runIf(isPrivileged)(
  'a running agent applies a policy, and keeps it when the file becomes invalid, also across a restart',
  async () => {
    const sandbox = new Sandbox({ learning: { enabled: false } });
    const policyDirectory = join(sandbox.rootDirectory, 'policy');
    for (const path of [policyDirectory, '/etc/picket']) mkdirSync(path, { recursive: true, mode: 0o755 });
    const policyMountPrefix = [
      'unshare',
      '--mount',
      'sh',
      '-c',
      `mount --bind ${policyDirectory} /etc/picket && exec "$@"`,
      'sh',
    ];
    const writePolicy = (text: string) => {
      writeFileSync(join(policyDirectory, 'draft'), text, { mode: 0o644 });
      renameSync(join(policyDirectory, 'draft'), join(policyDirectory, 'policy.yaml'));
    };
    const getLearningState = async () => (await sandbox.getStatus())?.learning.state;

    await sandbox.start(policyMountPrefix);
    expect(await getLearningState()).toBe('disabled');
    writePolicy('learning:\n  enabled: true\n');
    await expect.poll(getLearningState).toBe('learning');
    await sandbox.waitForEvent('action:policy-changed');
    expect(await sandbox.listAlerts('detector:health')).toEqual([]);

    writePolicy('learning:\n  enabled: ture\n');
    expect((await sandbox.waitForAlert('action:config-rejected')).picket.reasons[0]).toContain(
      '/etc/picket/policy.yaml, line 2',
    );
    await sandbox.stop();
    await sandbox.start(policyMountPrefix);
    expect(await sandbox.getStatus()).toMatchObject({
      learning: { state: 'learning' },
      problems: [expect.stringContaining('last good policy')],
    });
  },
);
