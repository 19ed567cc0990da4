import { expect, onTestFinished, test, vi } from 'vitest';
import { TraceHub } from '../../../electron/agent/sensors/trace/trace-hub.ts';
import type { PicketRecord } from '../../../electron/protocol/events/record.ts';
import type { TraceListener } from '../../../native/trace-events.ts';

function createHub() {
  const sessions: { types: string[]; listener: TraceListener; isRunning: boolean }[] = [];
  const records: PicketRecord[] = [];
  const hub = new TraceHub(
    (types) => ({
      backend: 'fake',
      remediation: '',
      async start(listener) {
        const session = { types: [...types].sort(), listener, isRunning: true };
        sessions.push(session);
        return { flush() {}, stop: () => (session.isRunning = false) };
      },
    }),
    { recordEvents: (batch) => void records.push(...batch), notifyStatusChange() {} },
  );
  return { hub, sessions, records };
}

test('each subscriber gets its types in order, after delivery resumes, until it is disposed', async () => {
  const { hub, sessions } = createHub();
  const calls: string[] = [];
  hub.subscribe(['exit', 'write'], ({ type, pid }) => void calls.push(`first ${type} ${pid}`));
  const second = hub.subscribe(['write'], ({ pid }) => void calls.push(`second write ${pid}`));
  await hub.ensureSession();
  sessions[0].listener.onEvents([
    { type: 'write', pid: 1, path: '/a' },
    { type: 'exit', pid: 1 },
  ]);
  expect(calls).toEqual([]);
  hub.resumeDelivery();
  second[Symbol.dispose]();
  sessions[0].listener.onEvents([{ type: 'write', pid: 2, path: '/a' }]);
  expect(calls).toEqual(['first write 1', 'second write 1', 'first exit 1', 'first write 2']);
});

test('the session is replaced, with a gap, only when the set of subscribed types changes', async () => {
  const { hub, sessions, records } = createHub();
  const subscription = hub.subscribe(['exit'], () => {});
  await hub.ensureSession();
  subscription[Symbol.dispose]();
  hub.subscribe(['exit'], () => {});
  await hub.applySubscriptions();
  expect([sessions.length, records]).toEqual([1, []]);

  hub.subscribe(['socket'], () => {});
  await hub.applySubscriptions();
  expect([sessions, records]).toMatchObject([
    [{ isRunning: false }, { types: ['exit', 'socket'], isRunning: true }],
    [{ event: { action: 'gap' } }],
  ]);
});

test('events past the buffer limit are counted and recorded as a gap', async () => {
  const { hub, sessions, records } = createHub();
  let exitCount = 0;
  hub.subscribe(['exit'], () => {
    exitCount++;
  });
  await hub.ensureSession();
  sessions[0].listener.onEvents(Array.from({ length: 200_007 }, (_, pid) => ({ type: 'exit', pid })));
  hub.resumeDelivery();
  expect([exitCount, hub.lostEventCount, records]).toMatchObject([200_000, 7, [{ picket: { lost: 7 } }]]);
});

test('every failure leaves a gap, and a failure after a stable session alerts again', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const { hub, sessions, records } = createHub();
  for (const sessionMs of [1000, 1000, 3_600_000]) {
    await hub.ensureSession();
    vi.advanceTimersByTime(sessionMs);
    sessions.at(-1)!.listener.onFailure('ended');
    vi.advanceTimersByTime(60_000);
  }
  expect(records.map(({ event }) => event.action).join()).toBe('gap,sensor-restarted,gap,gap,sensor-restarted');
});
