import { BellRing } from 'lucide-react';
import type { ReactElement } from 'react';
import type { NotificationOutcome } from '../../electron/protocol/preferences.ts';
import { Action } from './controls.tsx';
import { runTask } from '../api/requests.ts';

const NOT_SHOWN_REASONS: Record<Exclude<NotificationOutcome, 'shown'>, string> = {
  disabled: 'showed nothing, because notifications are turned off.',
  'quiet-hours': 'showed nothing, because of quiet hours.',
  'rate-limited': 'showed nothing yet, because it has just shown many notifications. Try again in a minute.',
  failed: 'your desktop did not show the notification. Check that it has notifications, and allows them for Picket.',
  'not-requested': 'showed nothing, because the alert joined an incident that has already notified you.',
};

async function sendTestAlert(): Promise<string> {
  const { trigger, notification } = await runTask('sendTestAlert', {});
  if (!notification) throw new Error(`No alert came. What Picket did: ${trigger}.`);
  if (notification !== 'shown') throw new Error(`Picket found the test file, but ${NOT_SHOWN_REASONS[notification]}`);
  return 'It works. Picket found a harmless test file and sent a notification. If you saw none, check Do Not Disturb.';
}

export function TestAlert(): ReactElement {
  return (
    <Action Icon={BellRing} run={sendTestAlert}>
      Send a test alert
    </Action>
  );
}
