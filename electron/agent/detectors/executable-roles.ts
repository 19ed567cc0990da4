// Classifies executables and directories by name.
import { memoizeFunction } from '../../common/bounded-map.ts';

const SHELL = /^((ba|da|z|k|a|c|tc|fi)?sh|busybox|cmd|powershell(_ise)?|pwsh)$/;
const SCRIPT_HOST = /^([wc]script|mshta|rundll32|regsvr32|osascript|(python|perl|ruby|php)w?[\d.]*)$/;
/** These only execute the command in their arguments. */
const WRAPPER = /^(sudo|doas|su|env|nohup|setsid|nice|timeout|time|xargs|find)$/;
const TEMPORARY_PATH =
  /\/(tmp|dev\/shm|users\/shared)\/|[\\/](temp|downloads|users\\public)[\\/]|\\(appdata\\roaming|programdata)\\[^\\]*$|%te?mp%/i;
const DISPLAY_NAMES = new Map(Object.entries({
  winword: 'Word', excel: 'Excel', powerpnt: 'PowerPoint', outlook: 'Outlook', onenote: 'OneNote', msedge: 'Edge',
  powershell: 'PowerShell', pwsh: 'PowerShell', cmd: 'Command Prompt', acrord32: 'Acrobat Reader',
})); // prettier-ignore

const normalizeName = memoizeFunction((name) => name.toLowerCase().replace(/\.exe$/, ''));

export function getDisplayName(name: string): string {
  return DISPLAY_NAMES.get(normalizeName(name)) ?? name;
}

export function isShell(name: string): boolean {
  return SHELL.test(normalizeName(name));
}

/** Whether the executable `name` is a shell or a script host. */
export const isInterpreter = memoizeFunction((name) => isShell(name) || SCRIPT_HOST.test(normalizeName(name)));

export function isWrapper(name: string): boolean {
  return WRAPPER.test(name);
}

/** Whether `text` contains the path of a temporary, world-writable or download directory. */
export function hasTemporaryPath(text: string): boolean {
  return TEMPORARY_PATH.test(text);
}
