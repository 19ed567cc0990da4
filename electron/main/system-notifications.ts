import { Notification } from 'electron';
import { getPackagePath } from '../instance/paths.ts';
import { escapeControlCharacters, truncateText } from '../common/text.ts';
import { SECOND_MS } from '../common/time.ts';

/** A garbage-collected notification no longer emits `click`, so the latest are retained. */
const MAX_RETAINED_NOTIFICATIONS = 50;
/** On Linux a failure emits no event. */
const SHOW_TIMEOUT_MS = 2 * SECOND_MS;

const retainedNotifications: Notification[] = [];

/** Linux notification servers read the body as markup. */
function escapeLine(text: string): string {
  const escapedText = escapeControlCharacters(truncateText(text, 200));
  return process.platform === 'linux'
    ? escapedText.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;')
    : escapedText;
}

/** Resolves to the notification if the system accepted it, and otherwise to `undefined`. */
export function showNotification(
  title: string,
  lines: string[],
  onClick: () => void,
): Promise<Notification | undefined> {
  const notification = new Notification({
    title: escapeControlCharacters(truncateText(title, 120)),
    body: lines.map(escapeLine).join('\n'),
    icon: getPackagePath('resources', 'icons', 'notification.png'),
  });
  if (retainedNotifications.push(notification) > MAX_RETAINED_NOTIFICATIONS) retainedNotifications.shift();
  return new Promise((resolve) => {
    notification.on('click', onClick);
    notification.on('show', () => resolve(notification));
    notification.on('failed', () => resolve(undefined));
    notification.show();
    setTimeout(() => resolve(undefined), SHOW_TIMEOUT_MS);
  });
}
