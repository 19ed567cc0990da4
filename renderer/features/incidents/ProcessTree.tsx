import { CornerDownRight, Search } from 'lucide-react';
import { useState, type ReactElement } from 'react';
import type { IncidentDetails } from '../../../electron/protocol/incidents.ts';
import { buildProcessTree, type ProcessTreeNode } from '../../../electron/protocol/process-tree.ts';
import { escapeControlCharacters, truncateText } from '../../../electron/common/text.ts';
import { buildProcessQuery } from '../../components/Pivots.tsx';
import { ProcessAction } from '../../components/responses.tsx';
import { runTask, useFetched } from '../../api/requests.ts';
import { navigateToRoute } from '../../api/session.ts';

const MAX_INDENT = 10;

/** The history does not record a resume by another program, so the operating system is queried. */
function useProcessNodes(incidentDetails: IncidentDetails): ProcessTreeNode[] {
  const nodes = buildProcessTree(incidentDetails);
  const pids = nodes.flatMap(({ state, pid }) => (state === 'suspended' && pid ? [pid] : []));
  const { value: runningPids } = useFetched(pids.join(), incidentDetails, () => runTask('getRunningPids', { pids }));
  return nodes.map((node) =>
    node.state === 'suspended' && runningPids?.includes(node.pid!) ? { ...node, state: undefined } : node,
  );
}

/** The selected process, initially the first that has an alert, shows its response actions. */
export function ProcessTree({ incidentDetails }: { incidentDetails: IncidentDetails }): ReactElement | null {
  const nodes = useProcessNodes(incidentDetails);
  const [selectedEntity, setSelectedEntity] = useState(nodes.find(({ alerted: hasAlert }) => hasAlert)?.entity);
  if (nodes.length === 0) return null;
  const { incident, alerts } = incidentDetails;
  const isImported = alerts.some(({ picket }) => picket.imported);
  return (
    <section>
      <h3>Programs</h3>
      <ul className="tree">
        {nodes.map(({ name, entity, pid, command, depth, alerted: hasAlert, state }, index) => (
          <li
            key={entity ?? index}
            style={{ marginLeft: 14 * Math.min(depth, MAX_INDENT) }}
            className={hasAlert ? 'alerted' : undefined}
          >
            <button
              disabled={!entity}
              aria-expanded={entity ? entity === selectedEntity : undefined}
              onClick={() => setSelectedEntity(entity === selectedEntity ? undefined : entity)}
            >
              {depth > 0 && <CornerDownRight size={13} />}
              <strong>{escapeControlCharacters(name)}</strong>
              {pid !== undefined && <span className="subject">{pid}</span>}
              {state && <span className="badge tone-off">{state}</span>}
            </button>
            {entity && entity === selectedEntity && (
              <div>
                {command && <p className="subject">{escapeControlCharacters(truncateText(command, 600))}</p>}
                <div className="actions">
                  <button
                    className="button small"
                    onClick={() => navigateToRoute({ page: 'history', query: buildProcessQuery(entity) })}
                  >
                    <Search size={13} />
                    All that it did
                  </button>
                  {state !== 'ended' && !isImported && (
                    <>
                      <ProcessAction verb={state ? 'resume' : 'suspend'} {...{ entity, name, incident }} />
                      <ProcessAction verb="end" {...{ entity, name, incident }} />
                    </>
                  )}
                </div>
              </div>
            )}
          </li>
        ))}
      </ul>
    </section>
  );
}
