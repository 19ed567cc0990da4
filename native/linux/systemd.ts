import { execFile } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { SERVICE_DESCRIPTION } from '../../electron/instance/paths.ts';
import { installFile } from '../common/install-file.ts';
import { runCommand, secureUnixDirectory } from '../common/service-setup.ts';
import type { ServiceManager } from '../platform-types.ts';

export const SYSTEMD_UNIT = 'picket.service';

export function renderSystemdUnit(directory: string): string {
  return `[Unit]
Description=${SERVICE_DESCRIPTION}
After=local-fs.target
StartLimitIntervalSec=0

[Service]
Type=notify
NotifyAccess=all
ExecStart=${directory}/node ${directory}/dist/node/picket.cjs agent --service
EnvironmentFile=-/etc/default/picket
Restart=always
RestartSec=2
KillMode=mixed
# Alerts tell of every user, and more people can read the journal than the history.
StandardOutput=null
SyslogIdentifier=picket
UMask=0077
LimitMEMLOCK=infinity

# Reading every file, and other users' processes.
CapabilityBoundingSet=CAP_DAC_READ_SEARCH CAP_SYS_PTRACE
# eBPF, fanotify and packet capture.
CapabilityBoundingSet=CAP_BPF CAP_PERFMON CAP_SYS_ADMIN CAP_NET_RAW
# Giving up root, as the scanner does.
CapabilityBoundingSet=CAP_SETUID CAP_SETGID
# Decoys, quarantine, and ending a process.
CapabilityBoundingSet=CAP_DAC_OVERRIDE CAP_FOWNER CAP_CHOWN CAP_KILL

# Homes, /tmp and /dev/shm are what Picket watches, so nothing here hides them.
NoNewPrivileges=yes
ProtectSystem=yes
ReadWritePaths=-/usr/local
ReadOnlyPaths=${directory}
ProtectKernelTunables=yes
ProtectKernelLogs=yes
ProtectControlGroups=yes
ProtectClock=yes
DevicePolicy=closed
LockPersonality=yes
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK AF_PACKET
SystemCallArchitectures=native
SystemCallFilter=@system-service @pkey bpf fanotify_init fanotify_mark
SystemCallErrorNumber=EPERM

[Install]
WantedBy=multi-user.target
`;
}

export function createSystemdManager(): ServiceManager {
  const directory = '/opt/picket-service';
  const unitPath = `/etc/systemd/system/${SYSTEMD_UNIT}`;
  return {
    directory,
    unavailableReason: existsSync('/run/systemd/system')
      ? undefined
      : 'systemd is not running here. Have your own service manager run, as root: picket agent --service',
    getRegistrationSource: () =>
      existsSync(`/usr/lib/systemd/system/${SYSTEMD_UNIT}`)
        ? 'installer'
        : existsSync(unitPath)
          ? 'command'
          : undefined,
    registerService() {
      installFile(unitPath, renderSystemdUnit(directory));
      runCommand('systemctl', 'enable', '--now', SYSTEMD_UNIT);
    },
    unregisterService() {
      runCommand('systemctl', 'disable', '--now', SYSTEMD_UNIT);
      rmSync(unitPath);
      runCommand('systemctl', 'daemon-reload');
    },
    secureDataDirectory: secureUnixDirectory,
    async connectReporter() {
      if (!process.env.NOTIFY_SOCKET) return undefined;
      return {
        // Node does not support the Unix datagram sockets that systemd listens on.
        reportReady: () =>
          void execFile(
            'systemd-notify',
            ['--ready'],
            (error) => error && console.error(`Cannot report readiness to systemd: ${error.message}`),
          ),
        reportStopped: async () => {},
      };
    },
  };
}
