import { LoaderCircle, Lock, type LucideIcon } from 'lucide-react';
import { useId, useState, type ReactElement, type ReactNode } from 'react';
import { runUserAction } from '../api/requests.ts';
import { Dialog, type DialogOptions } from './Dialog.tsx';

interface ActionProps {
  Icon?: LucideIcon;
  variant?: 'primary' | 'danger' | 'small';
  /** For a screen reader, where the text alone does not say what it acts on. */
  label?: string;
  tooltip?: string;
  disabled?: boolean;
  /** A dialog that must be confirmed before `run` is called. */
  dialog?: DialogOptions;
  /** Passed to `runUserAction`. `text` is the value of the dialog's input. */
  run: (text: string) => Promise<unknown>;
  children: ReactNode;
}

/** A button that shows a spinner while `run` is pending, and then its result in a toast. */
export function Action({ Icon, variant, label, tooltip, disabled, dialog, run, children }: ActionProps): ReactElement {
  const [phase, setPhase] = useState<'idle' | 'asking' | 'working'>('idle');
  const startAction = (text?: string): void => {
    setPhase(text === undefined ? 'idle' : 'working');
    if (text !== undefined) void runUserAction(() => run(text)).then(() => setPhase('idle'));
  };
  return (
    <>
      <button
        type="button"
        className={`button ${variant ?? ''}`}
        aria-label={label}
        aria-busy={phase === 'working'}
        title={tooltip}
        disabled={disabled}
        onClick={() => phase === 'idle' && (dialog ? setPhase('asking') : startAction(''))}
      >
        {phase === 'working' ? <LoaderCircle size={15} className="spinner" /> : Icon && <Icon size={15} />}
        {children}
      </button>
      {phase === 'asking' && dialog && <Dialog {...dialog} onClose={startAction} />}
    </>
  );
}

interface RowProps {
  title: string;
  detail?: ReactNode;
  /** Why the control is disabled. */
  lockReason?: string;
}

function LockNote({ lockReason }: { lockReason: string | undefined }): ReactElement | null {
  return lockReason ? (
    <span className="lock">
      <Lock size={12} />
      {lockReason}
    </span>
  ) : null;
}

/**
 * A row of a card, with `title` on the left and controls on the right. `id` makes `title` the label of that control.
 */
export function Row({
  title,
  detail,
  lockReason,
  id,
  Icon,
  children,
}: RowProps & { id?: string; Icon?: LucideIcon; children?: ReactNode }): ReactElement {
  return (
    <div className="row">
      {Icon && <Icon size={18} />}
      <div>
        {id ? <label htmlFor={id}>{title}</label> : <strong>{title}</strong>}
        {detail && <p>{detail}</p>}
        <LockNote lockReason={lockReason} />
      </div>
      {children}
    </div>
  );
}

export function Switch({
  checked,
  onChange,
  ...rowProps
}: RowProps & { checked: boolean; onChange: (checked: boolean) => void }): ReactElement {
  const id = useId();
  return (
    <Row {...rowProps} id={id}>
      <input
        id={id}
        type="checkbox"
        role="switch"
        checked={checked}
        disabled={Boolean(rowProps.lockReason)}
        onChange={({ target }) => onChange(target.checked)}
      />
    </Row>
  );
}

interface TabsProps<T extends string> {
  label: string;
  tabs: Record<T, string>;
  currentTab: T;
  onSelect: (tab: T) => void;
}

export function Tabs<T extends string>({ label, tabs, currentTab, onSelect }: TabsProps<T>): ReactElement {
  return (
    <div className="tabs" role="group" aria-label={label}>
      {(Object.keys(tabs) as T[]).map((tab) => (
        <button key={tab} aria-pressed={tab === currentTab} onClick={() => onSelect(tab)}>
          {tabs[tab]}
        </button>
      ))}
    </div>
  );
}
