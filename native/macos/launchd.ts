import { spawnSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { installFile } from '../common/install-file.ts';
import { runCommand, secureUnixDirectory } from '../common/service-setup.ts';
import type { ServiceManager } from '../platform-types.ts';

export const LAUNCHD_LABEL = 'app.picket.agent';
export const LAUNCHD_FILE = `/Library/LaunchDaemons/${LAUNCHD_LABEL}.plist`;
/** Not in /Applications, which an administrator's programs can change without a password. */
export const MACOS_AGENT_DIRECTORY = '/Library/Picket';

export function renderLaunchdJob(label: string, command: string[], settings: string): string {
  return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>${label}</string>
  <key>ProgramArguments</key>
  <array>${command.map((argument) => `<string>${argument}</string>`).join('')}</array>
  <key>RunAtLoad</key><true/>
  ${settings}
</dict>
</plist>
`;
}

export function renderLaunchDaemon(directory: string): string {
  return renderLaunchdJob(
    LAUNCHD_LABEL,
    [`${directory}/node`, `${directory}/dist/node/picket.cjs`, 'agent', '--service'],
    `<key>KeepAlive</key><true/>
  <key>Umask</key><integer>63</integer>
  <key>SoftResourceLimits</key><dict><key>NumberOfFiles</key><integer>65536</integer></dict>
  <key>StandardErrorPath</key><string>/Library/Logs/Picket.log</string>`,
  );
}

/** The macOS installers call `picket service install` themselves. */
export function createLaunchdManager(): ServiceManager {
  return {
    directory: MACOS_AGENT_DIRECTORY,
    getRegistrationSource: () => (existsSync(LAUNCHD_FILE) ? 'command' : undefined),
    registerService() {
      installFile(LAUNCHD_FILE, renderLaunchDaemon(MACOS_AGENT_DIRECTORY));
      runCommand('/bin/launchctl', 'bootstrap', 'system', LAUNCHD_FILE);
    },
    async unregisterService() {
      // `bootout` fails if the job is not loaded, and can return before the job is unloaded.
      const target = `system/${LAUNCHD_LABEL}`;
      spawnSync('/bin/launchctl', ['bootout', target]);
      for (
        let remainingAttempts = 300;
        remainingAttempts > 0 && spawnSync('/bin/launchctl', ['print', target]).status === 0;
        remainingAttempts--
      )
        await new Promise((resolve) => setTimeout(resolve, 100));
      rmSync(LAUNCHD_FILE);
    },
    secureDataDirectory: secureUnixDirectory,
    connectReporter: async () => undefined,
  };
}
