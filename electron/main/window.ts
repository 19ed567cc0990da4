import { BrowserWindow, ipcMain, nativeTheme, type IpcMainEvent, type IpcMainInvokeEvent } from 'electron';
import { getPackagePath } from '../instance/paths.ts';
import {
  CALL_CHANNEL,
  MESSAGE_CHANNEL,
  READY_CHANNEL,
  TASK_CHANNEL,
  type IpcResult,
  type Route,
  type WindowMessage,
} from '../protocol/rpc/ipc.ts';
import { describeError, UserError } from '../common/errors.ts';
import { RPC_METHODS } from '../protocol/rpc/methods.ts';
import { parseRequest } from '../protocol/rpc/requests.ts';
import { PAGE_ORIGIN } from './pages.ts';
import type { Supervisor } from './supervisor.ts';
import type { TaskRunner } from './tasks.ts';
import type { UserScan } from './user-scan.ts';

const RELOAD_DELAY_MS = 300;

/** The app's only window. Closing destroys it, which frees its renderer process. */
export class AppWindow {
  private window: BrowserWindow | undefined;
  private isRendererReady = false;
  private pendingRoute: Route | undefined;

  constructor(
    private readonly supervisor: Supervisor,
    scan: UserScan,
    runTask: TaskRunner,
  ) {
    ipcMain.handle(CALL_CHANNEL, (event, message) => this.handleInvoke(event, () => this.forwardRequest(message)));
    ipcMain.handle(TASK_CHANNEL, (event, message) => this.handleInvoke(event, () => runTask(this.window!, message)));
    ipcMain.on(READY_CHANNEL, (event) => {
      if (!this.isTrustedSender(event)) return;
      this.isRendererReady = true;
      this.sendMessage({ type: 'state', state: supervisor.state });
      scan.emitReport();
      this.navigateToRoute(this.pendingRoute);
    });
    scan.on('report', (report) => this.sendMessage({ type: 'scan-report', report }));
    supervisor.on('state', (state) => this.sendMessage({ type: 'state', state }));
    supervisor.on('appended', (sequence) => this.sendMessage({ type: 'appended', sequence }));
  }

  open(route?: Route): void {
    if (this.window) {
      if (this.window.isMinimized()) this.window.restore();
      this.window.show();
    } else this.window = this.createWindow();
    this.navigateToRoute(route);
  }

  private navigateToRoute(route: Route | undefined): void {
    this.pendingRoute = this.isRendererReady ? undefined : route;
    if (route) this.sendMessage({ type: 'navigate', route });
  }

  private sendMessage(message: WindowMessage): void {
    if (this.isRendererReady) this.window?.webContents.send(MESSAGE_CHANNEL, message);
  }

  private isTrustedSender({ sender, senderFrame }: IpcMainEvent | IpcMainInvokeEvent): boolean {
    return (
      sender === this.window?.webContents && senderFrame === sender.mainFrame && senderFrame.url.startsWith(PAGE_ORIGIN)
    );
  }

  private async handleInvoke(event: IpcMainInvokeEvent, handleRequest: () => unknown): Promise<IpcResult<unknown>> {
    try {
      if (!this.isTrustedSender(event))
        throw new UserError(`IPC request rejected: the sender is not the main frame of ${PAGE_ORIGIN}.`);
      return { result: await handleRequest() };
    } catch (error) {
      return { error: describeError(error) };
    }
  }

  private forwardRequest(message: unknown): Promise<unknown> {
    const request = parseRequest(message);
    if (!RPC_METHODS[request.method].exposedToRenderer)
      throw new UserError(`Method "${request.method}" is not exposed to the renderer.`);
    return this.supervisor.call(request.method, request.params);
  }

  private createWindow(): BrowserWindow {
    const window = new BrowserWindow({
      title: 'Picket',
      width: 1180,
      height: 760,
      minWidth: 860,
      minHeight: 560,
      icon: getPackagePath('resources', 'icons', 'picket.png'),
      // The page's own background, so that it does not flash as it loads.
      backgroundColor: nativeTheme.shouldUseDarkColors ? '#14181b' : '#f5f6f4',
      webPreferences: {
        preload: getPackagePath('dist', 'electron', 'preload.cjs'),
        sandbox: true,
        contextIsolation: true,
        nodeIntegration: false,
        spellcheck: false,
      },
    });
    const { webContents } = window;
    webContents.setWindowOpenHandler(() => ({ action: 'deny' }));
    webContents.on('will-navigate', (event) => event.preventDefault());
    webContents.on('render-process-gone', () => {
      this.isRendererReady = false;
      setTimeout(() => !window.isDestroyed() && webContents.reload(), RELOAD_DELAY_MS);
    });
    window.on('close', () => (this.isRendererReady = false));
    window.on('closed', () => {
      this.window = undefined;
      this.isRendererReady = false;
      this.supervisor.followHistory(false);
    });
    this.supervisor.followHistory(true);
    // It rejects if the window is closed or its renderer dies while loading, and both are handled above.
    window.loadURL(`${PAGE_ORIGIN}index.html`).catch(() => {});
    return window;
  }
}
