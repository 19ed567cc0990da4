import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { createTemporaryDirectory } from '../support/temporary-directory.ts';
import { isLinux, Sandbox } from '../support/sandbox.ts';

test.runIf(isLinux)(
  'no secret reaches the history, an export or a file sink, and an exception outlives a restart',
  async () => {
    const sinkPath = join(createTemporaryDirectory(), 'out.jsonl');
    const sandbox = new Sandbox({ forward: { to: [{ type: 'file', path: sinkPath }], flush_seconds: 1 } });
    const runScript = async (secret: string, marker: string) => {
      // The address is only an argument of the shell's built-in ":", and matches the rule for miners.
      const pid = await sandbox.run(
        'sh',
        '-c',
        `DB_PASSWORD_PROD=${secret}; : -o stratum+tcp://${marker}.invalid; sleep 1.5; :`,
      );
      return sandbox.waitForAlert(`pid:${pid} detector:rule`);
    };
    await sandbox.start();
    const alert = await runScript('Zq7vXw', 'first');
    expect(alert.process!.command_line).toContain('DB_PASSWORD_PROD=[redacted]; : -o stratum+tcp://first.invalid');
    expect((await sandbox.runCli('incidents', 'expect', alert.picket.incident!)).status).toBe(0);
    await sandbox.stop();

    await sandbox.start();
    const alerts = [
      await runScript('Zq7vXw', 'first'),
      await runScript('Zq7vXw', 'second'),
      await runScript('Zq7other', 'first'),
    ];
    expect(alerts.map(({ picket }) => picket.exception)).toEqual([1, undefined, undefined]);
    await expect.poll(() => readFileSync(sinkPath, 'utf8')).toContain('second.invalid');
    const csvText = (await sandbox.runCli('events', '--csv')).stdout;
    expect(csvText).toContain('DB_PASSWORD_PROD=[redacted]');
    await sandbox.stop();
    expect(
      csvText + readFileSync(sinkPath, 'utf8') + readFileSync(join(sandbox.dataDirectory, 'history.db'), 'latin1'),
    ).not.toContain('Zq7');
  },
);

test('a snapshot of an earlier release is redacted again at the start, and the next diff has only the real change', async () => {
  const directory = createTemporaryDirectory();
  const path = join(directory, 'profile');
  writeFileSync(path, 'DB_PASSWORD_PROD=Zq7vXw\nTOKEN=$(cat file)\n', { mode: 0o644 });
  const sandbox = new Sandbox({ files: { watch: [{ path: directory, integrity: true }] } });
  await sandbox.start();
  await sandbox.stop();
  const database = new Sqlite(join(sandbox.dataDirectory, 'history.db'));
  expect(database.prepare('UPDATE texts SET text = ?').run('DB_PASSWORD_PROD=Zq7vXw\nTOKEN=[redacted]\n').changes).toBe(
    1,
  );
  database.exec("DELETE FROM state WHERE key = 'redactionVersion'").close();

  await sandbox.start();
  appendFileSync(path, 'run\n');
  expect((await sandbox.waitForEvent('file:profile action:modified')).picket!.diff).toBe(
    '@@ -1,2 +1,3 @@\n DB_PASSWORD_PROD=[redacted]\n TOKEN=$(cat file)\n+run',
  );
  await sandbox.stop();
  expect(readFileSync(join(sandbox.dataDirectory, 'history.db'), 'latin1')).not.toContain('Zq7');
});
