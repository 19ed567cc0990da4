import type { ReactElement } from 'react';
import { Row, Switch } from '../../components/controls.tsx';
import { TestAlert } from '../../components/TestAlert.tsx';
import { submitPreferences } from '../../api/requests.ts';
import { useSession } from '../../api/session.ts';

const LEVEL_LABELS = { all: 'All incidents', serious: 'Only high and critical', none: 'None' };

export function Notifications(): ReactElement {
  const { notifications, quietHours } = useSession(({ preferences }) => preferences!);
  return (
    <section className="card rows" aria-label="Notifications">
      <Row id="level" title="Interrupt me for" detail="Changes to Picket itself are shown at any level.">
        <select
          id="level"
          value={notifications}
          onChange={({ target }) => submitPreferences({ notifications: target.value as keyof typeof LEVEL_LABELS })}
        >
          {Object.entries(LEVEL_LABELS).map(([level, name]) => (
            <option key={level} value={level}>
              {name}
            </option>
          ))}
        </select>
      </Row>
      <Switch
        title="Quiet hours"
        detail="Only a critical alert interrupts. The others wait here, and turn the tray icon red."
        checked={quietHours.enabled}
        onChange={(enabled) => submitPreferences({ quietHours: { ...quietHours, enabled } })}
      />
      {quietHours.enabled && (
        <Row title="Quiet from, and until">
          {(['from', 'to'] as const).map((boundary) => (
            <input
              key={boundary}
              type="time"
              aria-label={`Quiet ${boundary}`}
              defaultValue={quietHours[boundary]}
              onChange={({ target }) =>
                target.value && submitPreferences({ quietHours: { ...quietHours, [boundary]: target.value } })
              }
            />
          ))}
        </Row>
      )}
      <Row title="Try it" detail="Picket finds a harmless test file, and then removes it.">
        <TestAlert />
      </Row>
    </section>
  );
}
