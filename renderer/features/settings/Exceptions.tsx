import { Undo2 } from 'lucide-react';
import type { ReactElement } from 'react';
import { escapeControlCharacters } from '../../../electron/common/text.ts';
import { Action, Row } from '../../components/controls.tsx';
import { FieldList } from '../../components/Explanation.tsx';
import { DATE_TIME_FORMAT } from '../../components/display.tsx';
import { callAgent, useAgentQuery } from '../../api/requests.ts';
import { useStatus } from '../../api/session.ts';
import { ListField } from './fields.tsx';
import type { LoadedSettings } from './use-settings.ts';

export function Exceptions({ settings }: { settings: LoadedSettings }): ReactElement {
  const { value: exceptions = [] } = useAgentQuery(
    'exceptions',
    {},
    useStatus(({ lastAlert }) => lastAlert),
  );
  const detail =
    exceptions.length > 0
      ? 'An alert is expected only if all of its details are the same. It is still listed, and does not interrupt.'
      : 'There are none. What you mark as expected appears here, where you can undo it.';
  return (
    <>
      <section className="card rows" aria-label="Exceptions">
        <Row
          title="Expected alerts"
          detail={detail}
          lockReason={settings.allow?.exceptions ? undefined : settings.getLockReason('exceptions')}
        />
        {exceptions.toReversed().map(({ id, created: creationTime, message, covers: matchKey, user }) => (
          <div key={id}>
            <Row
              title={escapeControlCharacters(message)}
              detail={`${DATE_TIME_FORMAT.format(new Date(creationTime))}${user ? `, by ${escapeControlCharacters(user)}` : ''}`}
            >
              <Action
                Icon={Undo2}
                variant="small"
                run={() => callAgent('removeException', { id }).then(() => 'The exception was removed.')}
              >
                Undo
              </Action>
            </Row>
            <div className="findings">
              <FieldList
                fields={Object.entries(matchKey)
                  .filter(([name]) => name !== 'facts')
                  .map(([name, value]) => [name.replace('sha256', 'SHA-256'), value])}
              />
            </div>
          </div>
        ))}
      </section>
      <ListField
        settings={settings}
        name="scan.allow.publishers"
        title="Allowed publishers"
        detail="The scanner passes what they have signed."
        addLabel="Allow a publisher"
        inputLabel="The name, as a scan shows it"
      />
      <ListField
        settings={settings}
        name="scan.allow.hashes"
        title="Allowed files"
        addLabel="Allow a file"
        inputLabel="Its SHA-256"
      />
    </>
  );
}
