// The RPC protocol between clients and the agent: one JSON object per line, over a local socket.
import { SECOND_MS } from '../../common/time.ts';
import type { AgentStatus } from '../status.ts';

export const PROTOCOL_VERSION = 4;
/** The reply timeout of a method without `timeoutMs`. */
export const DEFAULT_TIMEOUT_MS = 10 * SECOND_MS;

/** Pushes carry no records: a client fetches from its own cursor, so a slow client loses nothing. */
export type RpcPush = { push: 'status'; status: AgentStatus } | { push: 'appended'; sequence: number };
export type RpcReply = { id: number; result: unknown } | { id: number; error: string };
