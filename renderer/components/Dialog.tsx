import { useId, type ReactElement, type ReactNode } from 'react';

export interface DialogOptions {
  title: string;
  body?: ReactNode;
  /** Label of the confirmation button. Without it, the dialog has only a Close button. */
  confirmLabel?: string;
  isDestructive?: boolean;
  /** Adds a required text input. */
  field?: { label: string; maxLength: number; initial?: string };
}

/** Modal while mounted. Calls `onClose` with the input's text if confirmed, and with `undefined` if cancelled. */
export function Dialog({
  title,
  body,
  confirmLabel,
  isDestructive,
  field,
  onClose,
}: DialogOptions & { onClose: (text?: string) => void }): ReactElement {
  const id = useId();
  return (
    <dialog
      ref={(dialog) => {
        if (dialog && !dialog.open) dialog.showModal();
      }}
      aria-labelledby={id}
      onClose={({ currentTarget: dialog }) =>
        onClose(dialog.returnValue === 'yes' ? (dialog.querySelector('input')?.value.trim() ?? '') : undefined)
      }
    >
      <form method="dialog">
        <h2 id={id}>{title}</h2>
        {body && <p>{body}</p>}
        {field && (
          <label className="field">
            {field.label}
            <input required pattern=".*\S.*" maxLength={field.maxLength} defaultValue={field.initial} />
          </label>
        )}
        <div className="actions">
          <button
            type="button"
            className="button"
            onClick={({ currentTarget }) => currentTarget.closest('dialog')!.close()}
          >
            {confirmLabel ? 'Cancel' : 'Close'}
          </button>
          {confirmLabel && (
            <button className={`button ${isDestructive ? 'danger' : 'primary'}`} value="yes">
              {confirmLabel}
            </button>
          )}
        </div>
      </form>
    </dialog>
  );
}
