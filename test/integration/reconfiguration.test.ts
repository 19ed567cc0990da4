import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { isPrivileged, Sandbox } from '../support/sandbox.ts';

describe('a change of settings', () => {
  test.runIf(isPrivileged)('loses no short process while other sensors restart', async () => {
    const sandbox = await new Sandbox().start();
    const connection = (await sandbox.connect())!;
    const stopFile = join(sandbox.rootDirectory, 'stop');
    const loopCompletion = sandbox.runShell(`while [ ! -e ${stopFile} ]; do /bin/true marker-$((++n)); done`);
    for (let iteration = 0; iteration < 5; iteration++) {
      mkdirSync(join(sandbox.rootDirectory, `extra-${iteration}`));
      const changes = {
        'files.watch': [
          { path: sandbox.watchedDirectory },
          { path: join(sandbox.rootDirectory, `extra-${iteration}`) },
        ],
        'scan.allow.publishers': [`Publisher ${iteration}`],
        'learning.enabled': iteration % 2 === 1,
      };
      await connection.call('changeSettings', { changes });
    }
    connection.close();
    mkdirSync(stopFile);
    await loopCompletion;
    await sandbox.stop();

    const markerNumbers = (await sandbox.listEvents('process:true action:start')).map(({ process }) =>
      Number(process!.command_line!.split('-').at(-1)),
    );
    expect(markerNumbers).toHaveLength(Math.max(...markerNumbers));
    expect(await sandbox.listEvents('action:gap -"files sensor"')).toEqual([]);
  });

  test('records a gap for each sensor that it restarts', async () => {
    const sandbox = await new Sandbox().start();
    const connection = (await sandbox.connect())!;
    await connection.call('changeSettings', { changes: { 'sensors.portable': true } });
    connection.close();
    expect((await sandbox.listEvents('action:gap')).map(({ message }) => message)).toEqual([
      'Picket restarted its processes sensor for new settings, and may have missed events meanwhile',
      'Picket restarted its files sensor for new settings, and may have missed events meanwhile',
    ]);
    await sandbox.waitForEvent(`pid:${await sandbox.spawnIdleProcess('after-the-restart')}`);
  });
});
