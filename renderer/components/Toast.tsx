import { CircleCheck, TriangleAlert, X } from 'lucide-react';
import { useEffect, type ReactElement } from 'react';
import { escapeControlCharacters } from '../../electron/common/text.ts';
import { SECOND_MS } from '../../electron/common/time.ts';
import { updateSession, useSession } from '../api/session.ts';

const TOAST_DURATION_MS = 6 * SECOND_MS;

const dismissToast = (): void => updateSession(() => ({ notice: undefined }));

/** Shows the result of the user's last action. An error stays until it is dismissed. */
export function Toast(): ReactElement {
  const notice = useSession((session) => session.notice);
  useEffect(() => {
    const timer = notice && !notice.failed ? setTimeout(dismissToast, TOAST_DURATION_MS) : undefined;
    return () => clearTimeout(timer);
  }, [notice]);
  return (
    <section className="toasts" aria-label="Result" aria-live="polite">
      {notice && (
        <div className={`toast tone-${notice.failed ? 'alert' : 'calm'}`}>
          {notice.failed ? <TriangleAlert size={18} /> : <CircleCheck size={18} />}
          <p>{escapeControlCharacters(notice.text)}</p>
          <button className="icon" aria-label="Dismiss" onClick={dismissToast}>
            <X size={16} />
          </button>
        </div>
      )}
    </section>
  );
}
