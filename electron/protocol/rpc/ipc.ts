// The IPC interface that the preload script exposes, and the state summary that the tray and the window share.
import { getAllProblems, type AgentStatus } from '../status.ts';
import type { RendererMethod, RpcParams, RpcResult } from './methods.ts';
import type { Task, TaskParams, TaskResult } from './desktop-tasks.ts';
import type { ScanReport } from '../scan.ts';
import { formatCount } from '../../common/text.ts';

export const CALL_CHANNEL = 'picket:call';
export const TASK_CHANNEL = 'picket:task';
export const MESSAGE_CHANNEL = 'picket:message';
export const READY_CHANNEL = 'picket:ready';

export type AgentState =
  { phase: 'connected'; status: AgentStatus } | { phase: 'starting' } | { phase: 'stopped'; reason: string };

export interface Route {
  page: 'home' | 'incidents' | 'history' | 'network' | 'scan' | 'quarantine' | 'health' | 'settings';
  /** Sequence number of the alert to show. */
  alert?: number;
  query?: string;
  /** The tab, or the kind of record. */
  section?: string;
}

export type WindowMessage =
  | { type: 'state'; state: AgentState }
  | { type: 'appended'; sequence: number }
  | { type: 'scan-report'; report: ScanReport }
  | { type: 'navigate'; route: Route };

/** Errors are returned as values, because Electron rewrites the message of a thrown error. */
export type IpcResult<T> = { result: T } | { error: string };

export interface PreloadBridge {
  call<M extends RendererMethod>(method: M, params: RpcParams<M>): Promise<IpcResult<RpcResult<M>>>;
  perform<T extends Task>(task: T, params: TaskParams<T>): Promise<IpcResult<TaskResult<T>>>;
  /** The path of a dropped `File`, or an empty string if it is not on disk. */
  getFilePath(file: object): string;
  /** `listener` immediately receives the agent's state, and the latest scan report if there is one. */
  listen(listener: (message: WindowMessage) => void): void;
}

export interface StateSummary {
  tone: 'calm' | 'alert' | 'warning' | 'off';
  headline: string;
}

export function summarizeAgentState(state: AgentState): StateSummary {
  if (state.phase === 'starting') return { tone: 'off', headline: 'Picket is starting' };
  if (state.phase === 'stopped') return { tone: 'warning', headline: 'Picket is not monitoring' };
  const { incidents: incidentCount } = state.status.attention;
  if (incidentCount > 0) {
    return {
      tone: 'alert',
      headline: `${formatCount(incidentCount, 'incident')} need${incidentCount === 1 ? 's' : ''} your attention`,
    };
  }
  if (state.status.paused) return { tone: 'warning', headline: 'Picket is paused' };
  if (getAllProblems(state.status).length > 0) return { tone: 'warning', headline: 'Monitoring needs a fix' };
  return { tone: 'calm', headline: 'Nothing needs your attention' };
}
