import { FolderOpen, Globe, Lock, Terminal } from 'lucide-react';
import { useState, type ReactElement } from 'react';
import type { SettingChanges } from '../../../electron/protocol/settings.ts';
import { Action, Switch } from '../../components/controls.tsx';
import { Problems } from '../../components/display.tsx';
import { TestAlert } from '../../components/TestAlert.tsx';
import { callAgent, changePreferences, runTask, useFetched } from '../../api/requests.ts';
import { useSession } from '../../api/session.ts';
import { useSettings } from '../settings/use-settings.ts';
import './welcome.css';

export function WelcomePage(): ReactElement {
  const { values, getLockReason } = useSettings();
  const { value: documentDirectories = [] } = useFetched('documents', undefined, () =>
    runTask('getDocumentDirectories', {}),
  );
  const startsAtLogin = useSession(({ preferences }) => preferences!.startAtLogin);
  const [overrides, setOverrides] = useState<{ content?: boolean; decoys?: boolean; login?: boolean }>({});
  const currentOptions = {
    content: Boolean(values?.['updates.content']),
    decoys: Boolean(values?.['ransomware.decoys'].length),
    login: startsAtLogin,
  };
  const requestedOptions = { ...currentOptions, ...overrides };
  const isForwarding = Boolean(values?.['forward.to'].length);

  const finishOnboarding = async (): Promise<void> => {
    const changes: SettingChanges = {};
    if (requestedOptions.content !== currentOptions.content) changes['updates.content'] = requestedOptions.content;
    if (requestedOptions.decoys !== currentOptions.decoys)
      changes['ransomware.decoys'] = requestedOptions.decoys ? documentDirectories : [];
    if (Object.keys(changes).length > 0) await callAgent('changeSettings', { changes });
    await changePreferences({
      welcomed: true,
      ...(requestedOptions.login !== currentOptions.login && { startAtLogin: requestedOptions.login }),
    });
  };
  const getSwitchProps = (
    name: keyof typeof currentOptions,
  ): { checked: boolean; onChange(isEnabled: boolean): void } => ({
    checked: requestedOptions[name],
    onChange: (isEnabled) => setOverrides({ ...overrides, [name]: isEnabled }),
  });

  return (
    <div className="cards welcome">
      <header className="hero">
        <div>
          <h1>Welcome to Picket</h1>
          <p>It watches this computer, learns what is usual, and tells you in plain words when something is wrong.</p>
        </div>
      </header>
      <Problems />
      <ul className="watched">
        <li>
          <FolderOpen size={18} />
          <strong>Files</strong>Downloads, documents, and what starts by itself
        </li>
        <li>
          <Terminal size={18} />
          <strong>Programs</strong>What runs, and what started it
        </li>
        <li>
          <Globe size={18} />
          <strong>Connections</strong>Who talks to whom, never what they say
        </li>
        <li>
          <Lock size={18} />
          <strong>{isForwarding ? 'Shared with IT' : 'It stays here'}</strong>
          {isForwarding
            ? 'Records are forwarded to your organisation'
            : 'Nothing that Picket records leaves this computer'}
        </li>
      </ul>
      <section className="card rows" aria-label="Options">
        <Switch
          title="Download the public content packs"
          detail="Thousands of rules and a second malware model, kept up to date from their publishers."
          lockReason={getLockReason('updates.content')}
          {...getSwitchProps('content')}
        />
        <Switch title="Start when I log in" detail="Picket waits in the tray." {...getSwitchProps('login')} />
        <Switch
          title="Put a decoy file in Documents"
          detail="Nothing honest changes it, so it gives ransomware away early."
          lockReason={
            getLockReason('ransomware.decoys') ??
            (documentDirectories.length > 0 || currentOptions.decoys ? undefined : 'You have no Documents folder')
          }
          {...getSwitchProps('decoys')}
        />
      </section>
      <div className="actions end">
        <TestAlert />
        <Action variant="primary" run={finishOnboarding}>
          Get started
        </Action>
      </div>
    </div>
  );
}
