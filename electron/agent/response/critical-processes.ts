import type { ProcessDetails } from '../../../native/trace-events.ts';

/** Stopping one of these halts the system, locks the user out, or ends the session. */
const CRITICAL_PROCESS_NAME =
  /^(init|systemd(-.*)?|dbus-(daemon|broker.*)|polkitd|networkmanager|sshd|xorg|xwayland|gdm3?|sddm|lightdm|gnome-(shell|session-binary)|kwin_\w+|launchd|kernel_task|windowserver|loginwindow|opendirectoryd|securityd|configd|logd|system|registry|(smss|csrss|wininit|winlogon|services|lsass|lsaiso|svchost|dwm|fontdrvhost)\.exe)$/i;
const SYSTEM_DIRECTORY = /^(\/(usr\/)?(s?bin|lib(exec|64)?)\/|\/System\/|\/nix\/store\/|[a-z]:\\windows\\system32\\)/i;

/** A process with a critical name is not protected if its executable is outside the system directories. */
export function isCriticalProcess({ name, executable }: ProcessDetails): boolean {
  return CRITICAL_PROCESS_NAME.test(name) && (executable === undefined || SYSTEM_DIRECTORY.test(executable));
}
