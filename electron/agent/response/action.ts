import { randomUUID } from 'node:crypto';
import { describeError } from '../../common/errors.ts';
import type { Instance } from '../../instance/paths.ts';
import type { ResponseReport } from '../../protocol/response.ts';
import { ActionLog, type ActionLogEntry, type ActionSubject } from './action-log.ts';
import { getCallerDirectory } from './caller-directory.ts';
import type { ProcessPlatform } from './process-tree.ts';

export interface ActionContext {
  instance: Instance;
  /** True for an automatic response by policy. */
  automatic?: boolean;
  /** The running agent, which no action may stop. */
  agentPid?: number;
  /** Defaults to the host's platform. */
  platform?: ProcessPlatform;
}

/** One kind of change to the host, made with the rights of the calling process. Run it with `runAction`. */
export interface ResponseAction<Target, Result, UndoData = undefined> {
  readonly name: ResponseReport['action'];
  /** Returns the fields that identify `target` in the action log. */
  getSubject(target: Target): ActionSubject;
  /** Throws if the action must be refused, and changes nothing. `apply` repeats any check that is subject to a race. */
  checkPreconditions(target: Target, context: ActionContext): void;
  /** `undoData` is stored in the action log, so it must be JSON and contain no secret. */
  apply(target: Target, context: ActionContext): Promise<{ result: Result; undoData: UndoData }>;
  /** Runs the inverse action, which has its own preconditions and log entries. Absent if the action is irreversible. */
  undo?(undoData: UndoData, context: ActionContext): Promise<unknown>;
}

export function openActionLog(instance: Instance): ActionLog {
  return new ActionLog(getCallerDirectory(instance, 'actions'));
}

/** Logs the intent before `apply` and the outcome after it. A refusal or a failure is logged and rethrown. */
export async function runAction<Target, Result, UndoData>(
  action: ResponseAction<Target, Result, UndoData>,
  target: Target,
  context: ActionContext,
): Promise<Result> {
  const log = openActionLog(context.instance);
  const fields = { id: randomUUID(), action: action.name, automatic: context.automatic, ...action.getSubject(target) };
  const logStatus = (outcome: Pick<ActionLogEntry, 'status' | 'error' | 'undoData'>): void =>
    log.appendEntry({ time: new Date().toISOString(), ...fields, ...outcome });
  let hasStarted = false;
  try {
    action.checkPreconditions(target, context);
    logStatus({ status: 'started' });
    hasStarted = true;
    const { result, undoData } = await action.apply(target, context);
    logStatus({ status: 'succeeded', undoData });
    return result;
  } catch (error) {
    logStatus({ status: hasStarted ? 'failed' : 'refused', error: describeError(error) });
    throw error;
  }
}
