import { expect, onTestFinished, test } from 'vitest';
import { Poller } from '../../../electron/agent/sensors/poller.ts';
import type { ProcessLister, Tracer } from '../../../native/platform.ts';
import { ProcessContext } from '../../../electron/agent/sensors/process/process-context.ts';
import { ProcessSensor } from '../../../electron/agent/sensors/process/process-sensor.ts';
import { ProcessTable } from '../../../electron/agent/sensors/process/process-table.ts';
import type { EventSink } from '../../../electron/agent/core/event-sink.ts';
import { createIdleSensor, type Sensor } from '../../../electron/agent/sensors/sensor.ts';
import { TraceHub } from '../../../electron/agent/sensors/trace/trace-hub.ts';
import { Watchdog } from '../../../electron/agent/sensors/watchdog.ts';
import type { PicketRecord } from '../../../electron/protocol/events/record.ts';

function startWatchdog(createSensor: (eventSink: EventSink) => Sensor) {
  const records: PicketRecord[] = [];
  const eventSink = { recordEvents: (batch: PicketRecord[]) => void records.push(...batch), notifyStatusChange() {} };
  const watchdog = new Watchdog(createSensor, eventSink, false, 10, 10);
  onTestFinished(() => watchdog.stop());
  return { watchdog, records };
}

test('a sensor that goes silent is restarted, with one health alert and a gap', async () => {
  let sensorCount = 0;
  const { watchdog, records } = startWatchdog(() => {
    const isWorking = ++sensorCount >= 3;
    const poller = new Poller(
      () => (isWorking ? 1 : Promise.reject(new Error('broken'))),
      () => {},
    );
    return {
      ...createIdleSensor('test'),
      stop: () => poller.stop(),
      get heartbeatCount() {
        return poller.heartbeatCount;
      },
    };
  });
  await expect.poll(() => watchdog.currentSensor.heartbeatCount).toBeGreaterThan(200);
  expect([sensorCount, records]).toMatchObject([
    3,
    [
      { message: expect.stringContaining('stopped working: test'), picket: { detector: 'health' } },
      { event: { action: 'gap' } },
    ],
  ]);
});

test.each(['listing', 'starting its trace'])('a process sensor stuck in %s never leaves two traces', async (stage) => {
  const stall = Promise.withResolvers<void>();
  const traceHub = new TraceHub(() => tracer, { recordEvents() {}, notifyStatusChange() {} });
  const context = new ProcessContext(new ProcessTable(undefined, 0), traceHub);
  const traceCounts = { started: 0, running: 0, peak: 0 };
  let sensorCount = 0;
  const tracer: Tracer = {
    backend: 'fake',
    remediation: '',
    async start() {
      traceCounts.peak = Math.max(traceCounts.peak, ++traceCounts.running);
      if (++traceCounts.started === 1 && stage !== 'listing') await stall.promise;
      return { flush() {}, stop: () => traceCounts.running-- };
    },
  };
  const lister: ProcessLister = {
    backend: 'fake',
    intervalMs: 1,
    toleranceMs: 1,
    open: () => async () => (sensorCount === 1 ? stall.promise.then(() => []) : []),
  };
  startWatchdog((eventSink) => {
    const dependencies = { lister, context, eventSink, isRecording: true, lastRecordedStartTime: 0 };
    const sensor = new ProcessSensor({ ...dependencies, enrichEvent: (event) => event });
    // A replacement without heartbeats is not restarted in turn.
    return ++sensorCount === 1 ? sensor : { getStatus: () => sensor.getStatus(), stop: () => sensor.stop() };
  });
  await expect.poll(() => sensorCount).toBe(2);
  stall.resolve();
  await expect.poll(() => context.isReady).toBe(true);
  expect([traceCounts, context.activeTrace?.backend]).toEqual([{ started: 1, running: 1, peak: 1 }, 'fake']);
});
