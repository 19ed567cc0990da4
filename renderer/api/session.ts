// The renderer's global state: the agent's status and the current route.
import { useSyncExternalStore } from 'react';
import type { AgentStatus } from '../../electron/protocol/status.ts';
import type { AgentState, PreloadBridge, Route } from '../../electron/protocol/rpc/ipc.ts';
import type { Preferences } from '../../electron/protocol/preferences.ts';
import type { ScanReport } from '../../electron/protocol/scan.ts';
import { MINUTE_MS } from '../../electron/common/time.ts';

declare global {
  interface Window {
    picket: PreloadBridge;
  }
}

const MAX_BACK_STACK_LENGTH = 30;

export interface Notice {
  text: string;
  failed: boolean;
}

interface Session {
  state: AgentState;
  /** The sequence number of the last `appended` push. */
  sequence: number;
  route: Route;
  /** Previous routes, oldest first. */
  backStack: Route[];
  /** Used as a React key, so that navigating to the current page remounts it. */
  navigationCount: number;
  /** Incremented after each user action, so that displayed data is refetched. */
  actionCount: number;
  /** The current time, updated once a minute. */
  now: number;
  preferences?: Preferences;
  notice?: Notice;
  scanReport?: ScanReport;
}

let session: Session = {
  state: { phase: 'starting' },
  sequence: 0,
  route: { page: 'home' },
  backStack: [],
  navigationCount: 0,
  actionCount: 0,
  now: Date.now(),
};
const subscribers = new Set<() => void>();

export function updateSession(getChanges: (session: Session) => Partial<Session>): void {
  session = { ...session, ...getChanges(session) };
  for (const listener of subscribers) listener();
}

function subscribeToSession(listener: () => void): () => void {
  subscribers.add(listener);
  return () => subscribers.delete(listener);
}

export function navigateToRoute(route: Route): void {
  updateSession(({ route: previousRoute, backStack, navigationCount }) => ({
    route,
    backStack: [...backStack, previousRoute].slice(-MAX_BACK_STACK_LENGTH),
    navigationCount: navigationCount + 1,
  }));
}

/** Updates the current route without navigating, so that `goBack` restores the page's state. */
export function updateRoute(routeChanges: Omit<Route, 'page'>): void {
  updateSession(({ route }) => ({ route: { ...route, ...routeChanges } }));
}

export function goBack(): void {
  updateSession(({ backStack, navigationCount }) =>
    backStack.length > 0
      ? { route: backStack.at(-1), backStack: backStack.slice(0, -1), navigationCount: navigationCount + 1 }
      : {},
  );
}

export function useSession<T>(selector: (session: Session) => T): T {
  return useSyncExternalStore(subscribeToSession, () => selector(session));
}

export function useStatus<T>(selector: (status: AgentStatus) => T): T | undefined {
  return useSession(({ state }) => (state.phase === 'connected' ? selector(state.status) : undefined));
}

/** Changes whenever the incidents may have. */
export function useIncidentRevision(): string | undefined {
  return useStatus(({ lastAlert, attention }) => `${lastAlert} ${attention.incidents}`);
}

setInterval(() => updateSession(() => ({ now: Date.now() })), MINUTE_MS);
window.picket.listen((message) => {
  if (message.type === 'state') updateSession(() => ({ state: message.state }));
  else if (message.type === 'appended') updateSession(() => ({ sequence: message.sequence }));
  else if (message.type === 'scan-report') updateSession(() => ({ scanReport: message.report }));
  else navigateToRoute(message.route);
});
