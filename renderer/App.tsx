import { Archive, Bell, FileSearch, HeartPulse, History, House, Network, Settings } from 'lucide-react';
import { useEffect, type ReactElement } from 'react';
import { summarizeAgentState } from '../electron/protocol/rpc/ipc.ts';
import logo from '../resources/icons/picket.svg';
import { DropTarget } from './components/DropTarget.tsx';
import { Toast } from './components/Toast.tsx';
import { HealthPage } from './features/health/HealthPage.tsx';
import { HistoryPage } from './features/history/HistoryPage.tsx';
import { HomePage } from './features/home/HomePage.tsx';
import { IncidentsPage } from './features/incidents/IncidentsPage.tsx';
import { NetworkPage } from './features/network/NetworkPage.tsx';
import { QuarantinePage } from './features/quarantine/QuarantinePage.tsx';
import { ScanPage } from './features/scan/ScanPage.tsx';
import { SettingsPage } from './features/settings/SettingsPage.tsx';
import { WelcomePage } from './features/welcome/WelcomePage.tsx';
import { goBack, navigateToRoute, useSession, useStatus } from './api/session.ts';

const PAGES = [
  { page: 'home', label: 'Home', Icon: House, View: HomePage },
  { page: 'incidents', label: 'Incidents', Icon: Bell, View: IncidentsPage },
  { page: 'history', label: 'History', Icon: History, View: HistoryPage },
  { page: 'network', label: 'Network', Icon: Network, View: NetworkPage },
  { page: 'scan', label: 'Scan', Icon: FileSearch, View: ScanPage },
  { page: 'quarantine', label: 'Quarantine', Icon: Archive, View: QuarantinePage },
  { page: 'health', label: 'Health', Icon: HeartPulse, View: HealthPage },
  { page: 'settings', label: 'Settings', Icon: Settings, View: SettingsPage },
] as const;

const PHASE_LABELS = { connected: 'Monitoring', starting: 'Starting', stopped: 'Not monitoring' };

function handleShortcut(event: KeyboardEvent): void {
  const { key, ctrlKey, metaKey, altKey } = event;
  const page = (ctrlKey || metaKey) && !altKey && (key === 'f' ? 'history' : PAGES[Number(key) - 1]?.page);
  const searchInput = key === 'f' && document.querySelector<HTMLElement>('input[type=search]');
  if (document.querySelector('dialog[open]')) return;
  if (page && searchInput) searchInput.focus();
  else if (page) navigateToRoute({ page });
  else if ((metaKey && key === '[') || (altKey && key === 'ArrowLeft' && !navigator.userAgent.includes('Mac')))
    goBack();
  else return;
  event.preventDefault();
}

function Sidebar(): ReactElement {
  const state = useSession((session) => session.state);
  const currentPage = useSession(({ route }) => route.page);
  const openIncidentCount = useStatus(({ attention }) => attention.incidents) ?? 0;
  const isPaused = useStatus((status) => Boolean(status.paused));
  const tone = isPaused ? 'warning' : state.phase === 'connected' ? 'calm' : summarizeAgentState(state).tone;
  return (
    <nav className="sidebar" aria-label="Pages">
      <div className="brand">
        <img src={logo} alt="" width="28" height="28" />
        <span className="label">Picket</span>
      </div>
      {PAGES.map(({ page, label, Icon }) => (
        <button
          key={page}
          aria-current={currentPage === page ? 'page' : undefined}
          onClick={() => navigateToRoute({ page })}
        >
          <Icon size={17} />
          <span className="label">{label}</span>
          {page === 'incidents' && openIncidentCount > 0 && (
            <span className="count">{openIncidentCount > 99 ? '99+' : openIncidentCount}</span>
          )}
        </button>
      ))}
      <div className={`phase tone-${tone}`}>
        <span className="label">{isPaused ? 'Paused' : PHASE_LABELS[state.phase]}</span>
      </div>
    </nav>
  );
}

export function App(): ReactElement | null {
  const page = useSession(({ route }) => route.page);
  const navigationCount = useSession((session) => session.navigationCount);
  const isWelcomed = useSession(({ preferences }) => preferences?.welcomed);
  useEffect(() => {
    addEventListener('keydown', handleShortcut);
    return () => removeEventListener('keydown', handleShortcut);
  }, []);
  if (isWelcomed === undefined) return null;
  const { View } = PAGES.find((entry) => entry.page === page)!;
  return (
    <DropTarget className="shell">
      <Sidebar />
      <main key={navigationCount}>{page === 'home' && !isWelcomed ? <WelcomePage /> : <View />}</main>
      <Toast />
    </DropTarget>
  );
}
