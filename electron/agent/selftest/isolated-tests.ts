// Runs the real sensors and detectors on a temporary directory and a child process, without writing to the history.
import { spawn } from 'node:child_process';
import { hash, randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { locateInstance, type Instance } from '../../instance/paths.ts';
import { DETECTOR_IDS, DETECTORS } from '../../protocol/detectors.ts';
import { isAlert, type Alert, type PicketRecord } from '../../protocol/events/record.ts';
import type { SelfTestResult } from '../../protocol/selftest.ts';
import { loadConfig, type Config } from '../config/config.ts';
import { preparePack } from '../pack-import/prepare-pack.ts';
import { ContentManager } from '../runtime/content-manager.ts';
import { SensorManager } from '../runtime/sensor-manager.ts';
import { Pipeline } from '../pipeline/pipeline.ts';
import { Replay } from '../replay/replay.ts';
import type { EventSink } from '../core/event-sink.ts';
import { openInMemory } from '../store/database.ts';
import {
  AUTOSTART_ENTRY,
  EICAR,
  INDICATOR_SCRIPT,
  MARKER,
  MARKER_RULE,
  createPortScanEvents,
  createAnomalousStartEvents,
} from './synthetic-inputs.ts';
import { waitUntil } from './wait-until.ts';

const DOCUMENT_NAMES = Array.from({ length: 8 }, (_, index) => `letter-${index}.txt`);

function createTestConfig(
  instance: Instance,
  resolvePath: (...segments: string[]) => string,
  rootPid: number | undefined,
): Config {
  const disabledSetting = { enabled: false };
  const watchRoots = [resolvePath('inbox'), { path: resolvePath('guarded'), integrity: true }];
  const settings = {
    files: { watch: watchRoots },
    processes: { under: rootPid },
    persistence: disabledSetting,
    network: disabledSetting,
    logins: disabledSetting,
  };
  writeFileSync(instance.config, JSON.stringify(settings));
  const config = loadConfig(instance);
  config.files.watch.push({
    path: resolvePath('autostart'),
    integrity: false,
    optional: false,
    persistence: 'autostart',
  });
  return config;
}

async function triggerAlerts(root: string, rootPid: number | undefined): Promise<Alert[]> {
  const resolvePath = (...segments: string[]): string => join(root, ...segments);
  for (const directory of ['data', 'inbox', 'guarded', 'autostart']) mkdirSync(resolvePath(directory));
  for (const name of DOCUMENT_NAMES)
    writeFileSync(resolvePath('inbox', name), 'Dear reader, this is a test. '.repeat(400));
  writeFileSync(resolvePath('guarded', 'settings.conf'), 'safe = yes\n');
  // The host's policy would add its own watch roots.
  const instance = { ...locateInstance({ data: resolvePath('data') }), policy: resolvePath('no-policy') };
  const config = createTestConfig(instance, resolvePath, rootPid);

  const alerts: Alert[] = [];
  const collectAlerts = (records: PicketRecord[]): void => void alerts.push(...records.filter(isAlert));
  const pipeline = new Pipeline(hostname());
  const eventSink: EventSink = {
    recordEvents(records, onTransaction) {
      collectAlerts(pipeline.run(records));
      onTransaction?.();
    },
    notifyStatusChange() {},
  };
  const contentManager = new ContentManager(instance, pipeline, eventSink);
  const packs = {
    'rule.yml': MARKER_RULE,
    'list.txt': hash('sha256', INDICATOR_SCRIPT),
    'spare.txt': '203.0.113.1',
  };
  for (const [name, text] of Object.entries(packs))
    contentManager.store.add({ name, source: name, parts: (await preparePack(name, Buffer.from(text))).parts });
  contentManager.applyConfig(config);
  contentManager.removePack('spare.txt');

  const detectionHooks = {
    detectorServices: pipeline.services,
    reevaluateEnrichedEvent: (originalEvent: PicketRecord, enrichedEvent: PicketRecord) =>
      collectAlerts(pipeline.reevaluateEnrichedEvent(originalEvent, enrichedEvent)),
  };
  const sensorManager = new SensorManager(
    config,
    instance,
    openInMemory(),
    contentManager.store,
    () => eventSink,
    detectionHooks,
  );
  try {
    await waitUntil(() => sensorManager.getStatus().sensors.every(({ state }) => state !== 'starting'));
    writeFileSync(resolvePath('inbox', 'eicar.com'), EICAR);
    writeFileSync(resolvePath('inbox', 'listed.sh'), INDICATOR_SCRIPT);
    writeFileSync(resolvePath('guarded', 'settings.conf'), 'safe = no\n');
    writeFileSync(resolvePath('autostart', 'test.desktop'), AUTOSTART_ENTRY);
    for (const name of DOCUMENT_NAMES)
      writeFileSync(resolvePath('inbox', name), Buffer.concat([Buffer.alloc(4, 0xa7), randomBytes(12_000)]));
    const replay = new Replay({}, config.learning);
    for (const event of [...createPortScanEvents(), ...createAnomalousStartEvents()])
      collectAlerts(replay.run(event).alerts);
    await waitUntil(() => DETECTOR_IDS.every((detector) => alerts.some(({ picket }) => picket.detector === detector)));
  } finally {
    await sensorManager.stop();
  }
  return alerts;
}

/** `parentDirectory` must not be watched by any agent. */
export async function runIsolatedTests(parentDirectory: string): Promise<SelfTestResult[]> {
  mkdirSync(parentDirectory, { recursive: true, mode: 0o700 });
  const root = mkdtempSync(join(parentDirectory, 'selftest-'));
  const markerProcess = spawn(process.execPath, ['-e', 'process.stdin.resume()', MARKER], {
    stdio: ['pipe', 'ignore', 'ignore'],
    windowsHide: true,
  });
  try {
    const alerts = await triggerAlerts(root, markerProcess.pid);
    return DETECTOR_IDS.map((detector) => {
      const alert = alerts.find(({ picket }) => picket.detector === detector)?.message;
      return { detector, trigger: DETECTORS[detector].selfTestTrigger, arrived: alert !== undefined, alert };
    });
  } finally {
    markerProcess.kill();
    rmSync(root, { recursive: true, force: true });
  }
}
