import { setTimeout as sleep } from 'node:timers/promises';
import { RpcClient } from '../../../instance/rpc-client.ts';
import { locateInstance, type Instance } from '../../../instance/paths.ts';
import type { SensorStatus } from '../../../protocol/status.ts';
import { escapeControlCharacters } from '../../../common/text.ts';
import {
  EXIT_CODE,
  exitWhenOutputFails,
  formatJsonLines,
  applyColor,
  writeOutput,
  type CommonOptions,
} from '../../output.ts';
import { formatSensorStatus } from '../status/run.ts';

const DRY_RUN_TIMEOUT_MS = 20_000;

/** Dry run: starts the sensors on an in-memory database to find which back ends are available to this user. */
async function probeSensors(instance: Instance): Promise<SensorStatus[]> {
  const [{ loadConfig }, { SensorManager }, { openInMemory }, { ContentStore }] = await Promise.all([
    import('../../../agent/config/config.ts'),
    import('../../../agent/runtime/sensor-manager.ts'),
    import('../../../agent/store/database.ts'),
    import('../../../agent/content/content-store.ts'),
  ]);
  const sensorManager = new SensorManager(
    loadConfig(instance),
    instance,
    openInMemory(),
    new ContentStore(instance.content),
    () => ({ recordEvents() {}, notifyStatusChange() {} }),
  );
  const deadline = performance.now() + DRY_RUN_TIMEOUT_MS;
  while (performance.now() < deadline && sensorManager.getStatus().sensors.some(({ state }) => state === 'starting'))
    await sleep(20);
  const { sensors } = sensorManager.getStatus();
  await sensorManager.stop();
  return sensors;
}

export async function runDoctor(options: CommonOptions): Promise<void> {
  exitWhenOutputFails();
  const instance = locateInstance(options);
  const status = await RpcClient.fetchStatus(instance);
  const sensors = status?.sensors ?? (await probeSensors(instance));
  const problems = status
    ? [...(status.paused ? ['Picket is paused. To end that, run: picket resume'] : []), ...status.problems]
    : ['Picket is not running, so nothing is being watched. Start the app, or run: picket agent'];

  const isFixable =
    problems.length > 0 || sensors.some((sensor) => sensor.problems.length > 0 || sensor.limits.some(({ fix }) => fix));
  process.exitCode = isFixable ? EXIT_CODE.findings : EXIT_CODE.success;
  if (options.json)
    return writeOutput(
      formatJsonLines([{ name: 'agent', state: status ? 'running' : 'stopped', problems, limits: [] }, ...sensors]),
    );
  const lines = [
    ...problems.map((problem) => applyColor('yellow', escapeControlCharacters(problem))),
    status ? 'What the running agent covers:' : 'What it would cover if this user started it:',
    '',
    ...sensors.flatMap((sensor) => formatSensorStatus(sensor, true)),
    '',
    isFixable ? 'Some of this can be fixed.' : applyColor('green', 'Picket covers all that it can on this computer.'),
  ];
  await writeOutput(`${lines.join('\n')}\n`);
}
