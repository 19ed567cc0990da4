import type { ProcessObservation } from '../../../../native/trace-events.ts';
import { createEvent } from '../../../protocol/events/event-types.ts';
import type { Actor, PicketRecord, ProcessFields } from '../../../protocol/events/record.ts';

/** Exited processes are retained, because events about them can arrive after their exit. */
const MAX_EXITED_NODES = 4096;
const MAX_ANCESTORS = 16;

interface ProcessNode {
  pid: number;
  start: number;
  /** `own` is Picket and its child processes, which are not reported. */
  scopeStatus: 'watched' | 'outside' | 'own';
  /** A forked process has its parent's executable until it calls exec. */
  actor?: Actor;
  /** The `parent` field of its children. */
  parentFields?: ProcessFields['parent'];
  lineage: Pick<ProcessFields, 'parent' | 'ancestors'>;
  /** How its executable was observed. Undefined until it has been. */
  observationSource?: 'listed' | 'started';
  exitTime?: number;
}

function createProcessEvent(
  type: 'process.start' | 'process.running' | 'process.end',
  message: string,
  time: number,
  actor: Actor,
): PicketRecord {
  return createEvent(type, { '@timestamp': new Date(time).toISOString(), message, ...actor });
}

/** Tracks process ancestry, and which processes are in the scope of `processes.under`. */
export class ProcessTable {
  private readonly nodesByPid = new Map<number, ProcessNode>();
  private readonly exitedNodes = new Set<ProcessNode>();
  private rootNode: ProcessNode | undefined;
  private hasSnapshot = false;

  constructor(
    readonly rootPid: number | undefined,
    private readonly agentPid: number,
  ) {}

  /** Whether the process `rootPid` has exited or never existed. A process that reuses its pid does not replace it. */
  get isRootMissing(): boolean {
    return this.rootPid !== undefined && this.hasSnapshot && (!this.rootNode || this.rootNode.exitTime !== undefined);
  }

  /** Returns the most recent process with `pid`, if it is in scope. */
  getActor(pid: number): Actor | undefined {
    return this.nodesByPid.get(pid)?.actor;
  }

  /** Newest first. */
  listMonitoredPids(): number[] {
    return [...this.nodesByPid.values()]
      .filter(({ actor, exitTime }) => actor && exitTime === undefined)
      .map(({ pid }) => pid)
      .reverse();
  }

  /** Merges a `snapshot` of all processes, started at `time`, and returns events for the new ones. */
  mergeSnapshot(snapshot: ProcessObservation[], toleranceMs: number, time: number): PicketRecord[] {
    const listedPids = new Set(snapshot.map(({ pid }) => pid));
    for (const node of this.nodesByPid.values()) {
      if (!listedPids.has(node.pid) && node.start < time - toleranceMs) this.markExited(node, time);
    }
    const events = snapshot.flatMap((observation) => {
      const node = this.getOrCreateNode(observation, toleranceMs);
      return node.observationSource ? [] : (this.recordExec(node, observation, 'listed') ?? []);
    });
    this.hasSnapshot = true;
    return events;
  }

  /** Returns an event if `observation` is an exec in scope. */
  observeProcess(observation: ProcessObservation, toleranceMs: number): PicketRecord | undefined {
    return this.recordExec(this.getOrCreateNode(observation, toleranceMs), observation, 'started');
  }

  recordExit(pid: number, time: number, exitCode: number | undefined): PicketRecord | undefined {
    const node = this.nodesByPid.get(pid);
    if (!node || node.exitTime !== undefined) return undefined;
    this.markExited(node, time);
    if (!node.actor || !node.observationSource) return undefined;
    const { entity_id, name, start } = node.actor.process;
    return createProcessEvent('process.end', `${name} ended${exitCode ? ` with status ${exitCode}` : ''}`, time, {
      process: { pid, entity_id, name, start, exit_code: exitCode },
    });
  }

  private markExited(node: ProcessNode, time: number): void {
    node.exitTime ??= time;
    if (this.exitedNodes.add(node).size <= MAX_EXITED_NODES) return;
    // Evict in bulk, because reading a Set's first entry gets slower with each deleted entry.
    for (const oldestNode of this.exitedNodes) {
      if (this.nodesByPid.get(oldestNode.pid) === oldestNode) this.nodesByPid.delete(oldestNode.pid);
      this.exitedNodes.delete(oldestNode);
      if (this.exitedNodes.size <= MAX_EXITED_NODES / 2) return;
    }
  }

  private getOrCreateNode({ pid, parentPid, start }: ProcessObservation, toleranceMs: number): ProcessNode {
    const existingNode = this.nodesByPid.get(pid);
    if (existingNode && Math.abs(existingNode.start - start) <= toleranceMs) return existingNode;
    if (existingNode) this.markExited(existingNode, start);

    // Windows keeps the pid of an exited parent, which another process can have used before or since.
    const candidate = this.nodesByPid.get(parentPid);
    const hasOverlappingLifetime =
      candidate && candidate.start <= start + toleranceMs && (candidate.exitTime ?? Infinity) >= start - toleranceMs;
    const parent = hasOverlappingLifetime ? candidate : undefined;
    const isRoot = pid === this.rootPid && !this.hasSnapshot;
    const inheritedStatus = parent?.scopeStatus ?? (this.rootPid === undefined ? 'watched' : 'outside');
    const scopeStatus = pid === this.agentPid ? 'own' : isRoot ? 'watched' : inheritedStatus;

    const parentProcess = parent?.actor?.process;
    const ancestors = parentProcess && [
      `${parentProcess.name} (${parentProcess.pid})`,
      ...(parentProcess.ancestors ?? []).slice(0, MAX_ANCESTORS - 1),
    ];
    const node: ProcessNode = { pid, start, scopeStatus, lineage: { parent: parent?.parentFields, ancestors } };
    if (parentProcess && scopeStatus === 'watched')
      this.assignActor(
        node,
        { ...parentProcess, forked_from: parentProcess.forked_from ?? parentProcess.entity_id },
        parent.actor!.user,
      );
    if (isRoot) this.rootNode = node;
    this.nodesByPid.set(pid, node);
    return node;
  }

  private assignActor(
    node: ProcessNode,
    program: Omit<ProcessFields, 'pid' | 'entity_id' | 'start'>,
    user: Actor['user'],
  ): Actor {
    const { pid, start, lineage } = node;
    const { name, executable, command_line, args, working_directory, forked_from } = program;
    node.parentFields = { pid, entity_id: `${pid}-${start}`, name, executable, command_line, args, forked_from };
    node.actor = {
      user,
      process: Object.assign(
        {},
        node.parentFields,
        { start: new Date(start).toISOString(), working_directory },
        lineage,
      ),
    };
    return node.actor;
  }

  private recordExec(
    node: ProcessNode,
    { getDetails, time = Date.now() }: ProcessObservation,
    source: 'listed' | 'started',
  ): PicketRecord | undefined {
    if (node.scopeStatus !== 'watched' || !getDetails) return undefined;
    const { name, executable, commandLine, args, workingDirectory, user } = getDetails();
    // A process that starts between the start of a trace and the first snapshot appears in both.
    const isDuplicate = node.observationSource === 'listed' && node.actor?.process.command_line === commandLine;
    node.observationSource = source;
    if (isDuplicate) return undefined;

    const program = { name, executable, command_line: commandLine, args, working_directory: workingDirectory };
    const actor = this.assignActor(node, program, user === undefined ? undefined : { name: user });
    if (source === 'listed') return createProcessEvent('process.running', `${name} was already running`, time, actor);
    const { parent } = node.lineage;
    return createProcessEvent(
      'process.start',
      parent ? `${parent.name} started ${name}` : `${name} started`,
      time,
      actor,
    );
  }
}
