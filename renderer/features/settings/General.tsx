import { Pause, Play } from 'lucide-react';
import type { ReactElement } from 'react';
import { Action, Row, Switch } from '../../components/controls.tsx';
import { DATE_TIME_FORMAT } from '../../components/display.tsx';
import { callAgent, submitPreferences } from '../../api/requests.ts';
import { useSession, useStatus } from '../../api/session.ts';
import { FlagField, NumberField } from './fields.tsx';
import { RetentionNotices } from '../../components/RetentionNotices.tsx';
import type { LoadedSettings } from './use-settings.ts';

const PAUSE_DURATIONS_MINUTES = { '15 minutes': 15, '1 hour': 60, '8 hours': 480 };

function PauseControls({ lockReason }: { lockReason: string | undefined }): ReactElement {
  const pauseEndTime = useStatus(({ paused }) => paused?.until);
  if (pauseEndTime) {
    return (
      <Row
        title="Picket is paused"
        detail={`Until ${DATE_TIME_FORMAT.format(new Date(pauseEndTime))}.`}
        lockReason={lockReason}
      >
        <Action Icon={Play} variant="primary" disabled={Boolean(lockReason)} run={() => callAgent('resume', {})}>
          Resume
        </Action>
      </Row>
    );
  }
  return (
    <Row title="Pause" detail="Nothing is watched meanwhile, and the pause is recorded." lockReason={lockReason}>
      {Object.entries(PAUSE_DURATIONS_MINUTES).map(([name, minutes]) => (
        <Action
          key={name}
          Icon={Pause}
          variant="small"
          label={`Pause for ${name}`}
          disabled={Boolean(lockReason)}
          run={() => callAgent('pause', { minutes })}
        >
          {name}
        </Action>
      ))}
    </Row>
  );
}

export function General({ settings }: { settings: LoadedSettings }): ReactElement {
  const startAtLogin = useSession(({ preferences }) => preferences!.startAtLogin);
  return (
    <>
      <section className="card rows" aria-label="Running">
        <PauseControls lockReason={settings.getLockReason('pause')} />
        <Switch
          title="Start when I log in"
          checked={startAtLogin}
          onChange={(isEnabled) => submitPreferences({ startAtLogin: isEnabled })}
        />
        <FlagField settings={settings} name="updates.releases" title="Tell me about new releases" />
      </section>
      <section className="card rows" aria-label="What is watched">
        <FlagField settings={settings} name="processes.enabled" title="Watch programs" />
        <FlagField settings={settings} name="persistence.enabled" title="Watch what starts by itself" />
        <FlagField settings={settings} name="network.enabled" title="Watch connections" />
        <FlagField settings={settings} name="logins.enabled" title="Watch logins" />
        <FlagField settings={settings} name="learning.enabled" title="Learn what is usual" />
      </section>
      <section className="card rows" aria-label="Automatic response">
        <FlagField
          settings={settings}
          name="response.quarantine"
          title="Quarantine malicious files without asking"
          detail="A file that you restore is left alone afterwards."
        />
        <FlagField
          settings={settings}
          name="response.suspend"
          title="Suspend a program that encrypts documents"
          detail="It needs the service, which sees who writes a file."
        />
      </section>
      <section className="card rows" aria-label="Retention">
        <NumberField
          settings={settings}
          name="retention.days"
          title="Keep the history for"
          detail="Older records are deleted."
          minValue={1}
          unit="days"
        />
        <NumberField settings={settings} name="retention.megabytes" title="And keep it under" minValue={16} unit="MB" />
      </section>
      <RetentionNotices />
    </>
  );
}
