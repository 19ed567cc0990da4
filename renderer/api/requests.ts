// Requests to the agent and the main process, and reporting of their results.
import { useEffect, useRef, useState } from 'react';
import type { RendererMethod, RpcParams, RpcResult } from '../../electron/protocol/rpc/methods.ts';
import type { IpcResult } from '../../electron/protocol/rpc/ipc.ts';
import type { Preferences } from '../../electron/protocol/preferences.ts';
import type { Task, TaskParams, TaskResult } from '../../electron/protocol/rpc/desktop-tasks.ts';
import { describeError } from '../../electron/common/errors.ts';
import { updateSession, useSession } from './session.ts';

/** The minimum interval between refetches caused by a change of `revision`. */
const MIN_REFETCH_INTERVAL_MS = 400;

function unwrapResult<T>(outcome: IpcResult<T>): T {
  if ('error' in outcome) throw new Error(outcome.error);
  return outcome.result;
}

export async function callAgent<M extends RendererMethod>(method: M, params: RpcParams<M>): Promise<RpcResult<M>> {
  return unwrapResult(await window.picket.call(method, params));
}

export async function runTask<T extends Task>(task: T, params: TaskParams<T>): Promise<TaskResult<T>> {
  return unwrapResult(await window.picket.perform(task, params));
}

/** Runs `action`, and shows its string result or its error in a toast. Resolves to true on success. */
export async function runUserAction(action: () => Promise<unknown>): Promise<boolean> {
  const notice = await action().then(
    (text) => (typeof text === 'string' ? { text, failed: false } : undefined),
    (error: unknown) => ({ text: describeError(error), failed: true }),
  );
  updateSession(({ actionCount }) => ({ notice, actionCount: actionCount + 1 }));
  return !notice?.failed;
}

export async function changePreferences(changes: Partial<Preferences>): Promise<void> {
  const preferences = await runTask('preferences', changes);
  updateSession(() => ({ preferences }));
}

export function submitPreferences(changes: Partial<Preferences>): void {
  void runUserAction(() => changePreferences(changes));
}

export interface FetchResult<T> {
  value?: T;
  error?: string;
  /** Whether `value` was fetched for a previous `queryKey`. */
  isStale: boolean;
}

/** Fetches when `queryKey` or `revision` changes, or after a user action. Keeps the last value while disconnected. */
export function useFetched<T>(queryKey: string, revision: unknown, fetchValue: () => Promise<T>): FetchResult<T> {
  const isConnected = useSession(({ state }) => state.phase === 'connected');
  const actionCount = useSession((session) => session.actionCount);
  const [result, setResult] = useState<{ queryKey?: string; value?: T; error?: string }>({});
  const fetchState = useRef({
    requestKey: '',
    isFetching: false,
    queuedFetch: undefined as (() => void) | undefined,
  }).current;
  useEffect(() => {
    const requestKey = `${actionCount} ${isConnected} ${queryKey}`;
    const startFetch = (): void => {
      Object.assign(fetchState, { requestKey, isFetching: true, queuedFetch: undefined });
      const storeResult = (outcome: typeof result): void => {
        if (fetchState.requestKey !== requestKey) return;
        setResult((previousResult) => ({
          queryKey,
          ...(isConnected || 'value' in outcome ? outcome : previousResult),
        }));
        setTimeout(
          () => fetchState.requestKey === requestKey && ((fetchState.isFetching = false), fetchState.queuedFetch?.()),
          MIN_REFETCH_INTERVAL_MS,
        );
      };
      fetchValue().then(
        (value) => storeResult({ value }),
        (error: unknown) => storeResult({ error: describeError(error) }),
      );
    };
    if (fetchState.isFetching && fetchState.requestKey === requestKey) fetchState.queuedFetch = startFetch;
    else startFetch();
    return () => void (fetchState.queuedFetch = undefined);
    // oxlint-disable-next-line exhaustive-deps -- `queryKey` identifies `fetchValue`.
  }, [queryKey, revision, actionCount, isConnected]);
  return { ...result, isStale: result.queryKey !== queryKey };
}

export function useAgentQuery<M extends RendererMethod>(
  method: M,
  params: RpcParams<M>,
  revision?: unknown,
): FetchResult<RpcResult<M>> {
  return useFetched(JSON.stringify([method, params]), revision, () => callAgent(method, params));
}

/** Returns a counter that increments every `intervalMs` while the window is visible. */
export function useTicks(intervalMs: number): number {
  const [tickCount, setTickCount] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || setTickCount((previousCount) => previousCount + 1), intervalMs);
    return () => clearInterval(timer);
  }, [intervalMs]);
  return tickCount;
}
