import type { ReactElement } from 'react';
import { escapeControlCharacters } from '../../../electron/common/text.ts';
import { Tabs } from '../../components/controls.tsx';
import { Dialog } from '../../components/Dialog.tsx';
import { Placeholder } from '../../components/Placeholder.tsx';
import { updateRoute, useSession } from '../../api/session.ts';
import { Content } from './Content.tsx';
import { Exceptions } from './Exceptions.tsx';
import { DirectorySettings } from './DirectorySettings.tsx';
import { General } from './General.tsx';
import { Notifications } from './Notifications.tsx';
import { Rules } from './Rules.tsx';
import { useSettings } from './use-settings.ts';
import './settings.css';

const SECTIONS = { General, Notifications, Folders: DirectorySettings, Exceptions, Rules, Content };
const TABS = Object.fromEntries(Object.keys(SECTIONS).map((name) => [name, name]));

export function SettingsPage(): ReactElement {
  const section = useSession(({ route }) => route.section ?? 'General');
  const settings = useSettings();
  const { values, error, problem, confirmation } = settings;
  const Section = SECTIONS[section as keyof typeof SECTIONS];
  return (
    <div className="page">
      <header className="toolbar">
        <h1>Settings</h1>
        <Tabs
          label="Sections"
          tabs={TABS}
          currentTab={section}
          onSelect={(selectedSection) => updateRoute({ section: selectedSection })}
        />
      </header>
      {values ? (
        <div key={section} className="scrolling" tabIndex={0} role="region" aria-label={`${section} settings`}>
          <div className="cards">
            {problem && (
              <p className="problem" role="alert">
                {escapeControlCharacters(problem)}
              </p>
            )}
            <Section settings={{ ...settings, values }} />
          </div>
        </div>
      ) : (
        <Placeholder complete={false} error={error} />
      )}
      {confirmation && <Dialog {...confirmation} />}
    </div>
  );
}
