import { app, Menu, Tray } from 'electron';
import { getPackagePath } from '../instance/paths.ts';
import { summarizeAgentState, type AgentState, type Route, type StateSummary } from '../protocol/rpc/ipc.ts';
import type { Supervisor } from './supervisor.ts';

function getIconPath(tone: StateSummary['tone']): string {
  return getPackagePath('resources', 'icons', `tray-${tone}.png`);
}

export class StatusTray {
  private readonly tray = new Tray(getIconPath('off'));
  private lastRenderKey: string | undefined;

  constructor(
    private readonly supervisor: Supervisor,
    private readonly openWindow: (route?: Route) => void,
  ) {
    // On macOS a click opens the menu.
    if (process.platform !== 'darwin') this.tray.on('click', () => openWindow());
  }

  renderState(state: AgentState): void {
    const { tone, headline } = summarizeAgentState(state);
    const status = state.phase === 'connected' ? state.status : undefined;
    const [isPaused, canPause] = [Boolean(status?.paused), Boolean(status?.administrator)];
    const renderKey = [headline, isPaused, canPause].join();
    if (renderKey === this.lastRenderKey) return;
    this.lastRenderKey = renderKey;
    // If a policy forbids the request, the Settings page shows the reason.
    const openSettings = (): void => this.openWindow({ page: 'settings' });
    this.tray.setImage(getIconPath(tone));
    this.tray.setToolTip(`Picket: ${headline}`);
    this.tray.setContextMenu(
      Menu.buildFromTemplate([
        { label: headline, enabled: false },
        { type: 'separator' },
        { label: 'Open Picket', click: () => this.openWindow({ page: 'home' }) },
        { label: 'Incidents', click: () => this.openWindow({ page: 'incidents' }) },
        { label: 'History', click: () => this.openWindow({ page: 'history' }) },
        { type: 'separator' },
        isPaused
          ? {
              label: 'Resume monitoring',
              visible: canPause,
              click: () => void this.supervisor.call('resume', {}).catch(openSettings),
            }
          : {
              label: 'Pause for an hour',
              visible: canPause,
              click: () => void this.supervisor.call('pause', { minutes: 60 }).catch(openSettings),
            },
        { label: 'Quit Picket', click: () => app.quit() },
      ]),
    );
  }
}
