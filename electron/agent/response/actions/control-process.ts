import { getPlatform } from '../../../../native/platform.ts';
import { describeError, UserError } from '../../../common/errors.ts';
import { PROCESS_RESPONSES, type ProcessVerb, type ResponseReport } from '../../../protocol/response.ts';
import { runAction, type ActionContext, type ResponseAction } from '../action.ts';
import { ProcessTreeController, type ProcessesByPid } from '../process-tree.ts';

interface ProcessTarget {
  identity: NonNullable<ResponseReport['process']>;
  startTime: number;
  controller: ProcessTreeController;
  /** The snapshot in which the target was looked up. */
  processes: ProcessesByPid;
  incident?: string;
}

/** The result is the number of processes that were signalled. */
type ProcessAction = ResponseAction<ProcessTarget, number, { entityId: string; incident?: string } | undefined>;

async function resolveTarget(
  pidOrEntityId: string,
  incident: string | undefined,
  { platform = getPlatform() }: ActionContext,
): Promise<ProcessTarget> {
  const [, pidText, startText] = /^(\d{1,10})(?:-(\d{1,15}))?$/.exec(pidOrEntityId) ?? [];
  if (!pidText) throw new UserError(`"${pidOrEntityId}" is neither a pid nor a process.entity_id.`);
  const pid = Number(pidText);
  const controller = new ProcessTreeController(platform);
  const processes = await controller.listProcesses();
  const currentProcess = processes.get(pid);
  const startTime = Number(startText ?? currentProcess?.start ?? 0);
  const root =
    currentProcess && controller.isSameStartTime(currentProcess.start, startTime) ? currentProcess : undefined;
  const name = root?.getDetails?.().name ?? `process ${pid}`;
  const identity = { pid, entity_id: `${pid}-${startTime}`, name, start: new Date(startTime).toISOString() };
  return { identity, startTime, controller, processes, incident };
}

function createProcessAction(verb: ProcessVerb, inverseVerb?: ProcessVerb): ProcessAction {
  return {
    name: PROCESS_RESPONSES[verb],
    getSubject: ({ identity, incident }) => ({ process: identity, incident }),
    checkPreconditions({ identity: { pid }, startTime, controller, processes }, { agentPid = process.pid }) {
      const root = processes.get(pid);
      if (!root) throw new Error(`PID ${pid} is not running`);
      if (!controller.isSameStartTime(root.start, startTime))
        throw new Error(`PID ${pid} was reused: expected start time ${startTime}, found ${root.start}`);
      if (verb !== 'resume' && controller.isProtectedProcess(root))
        throw new Error(`PID ${pid} is a critical system process`);
      if ([process.pid, agentPid].some((picketPid) => controller.getLineage(picketPid, processes).includes(pid)))
        throw new Error(`PID ${pid} is a Picket process or an ancestor of one`);
    },
    async apply({ identity, controller, processes, incident }) {
      const root = processes.get(identity.pid)!;
      const signalledPids = await (verb === 'end' ? controller.endTree(root) : controller.signalTree(root, verb));
      return { result: signalledPids.length, undoData: inverseVerb && { entityId: identity.entity_id, incident } };
    },
    undo:
      inverseVerb &&
      (async (undoData, context) =>
        runAction(
          PROCESS_ACTIONS[inverseVerb],
          await resolveTarget(undoData!.entityId, undoData!.incident, context),
          context,
        )),
  };
}

export const PROCESS_ACTIONS: Record<ProcessVerb, ProcessAction> = {
  suspend: createProcessAction('suspend', 'resume'),
  resume: createProcessAction('resume', 'suspend'),
  end: createProcessAction('end'),
};

/** A refusal or a failure is returned in `error`, not thrown, so that the history records it too. */
export async function controlProcess(
  verb: ProcessVerb,
  pidOrEntityId: string,
  incident: string | undefined,
  context: ActionContext,
): Promise<ResponseReport> {
  const target = await resolveTarget(pidOrEntityId, incident, context);
  const response = { action: PROCESS_RESPONSES[verb], process: target.identity };
  try {
    return { ...response, count: await runAction(PROCESS_ACTIONS[verb], target, context) };
  } catch (error) {
    return { ...response, error: describeError(error) };
  }
}
