import { BoundedMap } from '../../common/bounded-map.ts';
import { getEventType, isProcessStart } from '../../protocol/events/event-types.ts';
import type { PicketRecord, ProcessFields } from '../../protocol/events/record.ts';

const MAX_PROCESSES = 8192;
const MAX_DEPTH = 32;

export interface AncestryNode {
  id: string;
  name: string;
  executable?: string;
  user?: string;
  parent?: string;
}

/** The parent of each process, derived from the events so far. */
export class ProcessAncestry {
  private readonly processes = new BoundedMap<string, AncestryNode>(MAX_PROCESSES);

  get(id: string | undefined): AncestryNode | undefined {
    return id === undefined ? undefined : this.processes.get(id);
  }

  recordProcess(record: PicketRecord): void {
    const { process, user } = record;
    if (!process || getEventType(record) === 'process.end') return;
    const { entity_id: id, name, executable, parent } = process;
    if (parent) {
      // Reinserting an active parent prevents its eviction.
      const { entity_id, forked_from } = parent;
      this.processes.set(
        entity_id,
        this.get(entity_id) ?? { id: entity_id, name: parent.name, executable: parent.executable, parent: forked_from },
      );
    }
    if (isProcessStart(record) || !this.processes.has(id))
      this.processes.set(id, { id, name, executable, user: user?.name, parent: parent?.entity_id });
  }

  /** Returns the process itself, then its ancestors, nearest first. */
  getLineage({ entity_id, name, parent }: Pick<ProcessFields, 'entity_id' | 'name' | 'parent'>): AncestryNode[] {
    const lineage = [this.get(entity_id) ?? { id: entity_id, name, parent: parent?.entity_id }];
    for (
      let ancestor = this.get(lineage[0]!.parent);
      ancestor && lineage.length < MAX_DEPTH;
      ancestor = this.get(ancestor.parent)
    )
      lineage.push(ancestor);
    return lineage;
  }
}
