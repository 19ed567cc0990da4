import type { IncidentDetails } from './incidents.ts';
import { buildTimeline } from './record-display.ts';
import { getEventType } from './events/event-types.ts';
import { isAlert } from './events/record.ts';

export interface ProcessTreeNode {
  name: string;
  depth: number;
  /** Absent for a distant ancestor, which is known only by its name. */
  entity?: string;
  pid?: number;
  command?: string;
  alerted: boolean;
  state?: 'ended' | 'suspended';
}

/** Returns the incident's processes in depth-first order, each after its parent. */
export function buildProcessTree(incidentDetails: IncidentDetails): ProcessTreeNode[] {
  type UnlinkedNode = Omit<ProcessTreeNode, 'depth'> & { parent?: string };
  const nodesByKey = new Map<string, UnlinkedNode>();
  const upsertNode = (key: string, fields: Partial<UnlinkedNode> & { name: string }): UnlinkedNode => {
    const node = nodesByKey.get(key) ?? { name: fields.name, alerted: false };
    nodesByKey.set(key, Object.assign(node, Object.fromEntries(Object.entries(fields).filter(([, value]) => value))));
    return node;
  };
  for (const record of buildTimeline(incidentDetails)) {
    const { process, event } = record;
    if (!process) continue;
    const { entity_id: entity, name, pid, command_line: command, parent, ancestors = [] } = process;
    const node = upsertNode(entity, {
      name: nodesByKey.get(entity)?.name ?? name,
      entity,
      pid,
      command,
      parent: parent?.entity_id,
      alerted: isAlert(record),
    });
    // A response record has the name that its client reported.
    if (event.category !== 'host') node.name = name;
    const type = getEventType(record);
    if (type === 'process.end') node.state = 'ended';
    else if (event.outcome === 'success' && node.state !== 'ended') {
      if (type === 'host.process-ended') node.state = 'ended';
      else if (type === 'host.process-suspended') node.state = 'suspended';
      else if (type === 'host.process-resumed') node.state = undefined;
    }
    if (!parent) continue;
    let childNode = upsertNode(parent.entity_id, {
      name: parent.name,
      entity: parent.entity_id,
      pid: parent.pid,
      command: parent.command_line,
    });
    for (const label of ancestors.slice(1)) {
      if (childNode.parent) break;
      childNode = upsertNode((childNode.parent = label), { name: label });
    }
  }
  // Merges an ancestor that is keyed by its label with the node of the same process that is keyed by entity id.
  const keysByLabel = new Map<string, string>(
    [...nodesByKey].flatMap(([key, { name, pid }]) => (pid ? [[`${name} (${pid})`, key] as const] : [])),
  );
  for (const [label, key] of keysByLabel) {
    const duplicateNode = nodesByKey.get(label);
    if (duplicateNode && nodesByKey.delete(label)) nodesByKey.get(key)!.parent ??= duplicateNode.parent;
  }
  const getParentKey = ({ parent = '' }: UnlinkedNode): string => keysByLabel.get(parent) ?? parent;
  const childKeysByKey = new Map([...nodesByKey.keys()].map((key): [string, string[]] => [key, []]));
  const rootKeys: string[] = [];
  for (const [key, node] of nodesByKey) (childKeysByKey.get(getParentKey(node)) ?? rootKeys).push(key);
  const tree: ProcessTreeNode[] = [];
  const appendSubtree = (key: string, depth: number): void => {
    tree.push({ ...nodesByKey.get(key)!, depth });
    for (const childKey of childKeysByKey.get(key)!) appendSubtree(childKey, depth + 1);
  };
  for (const rootKey of rootKeys) appendSubtree(rootKey, 0);
  return tree;
}
