// Form controls that are each bound to one setting.
import { Trash2 } from 'lucide-react';
import { useId, useState, type FormEvent, type ReactElement, type ReactNode } from 'react';
import type { SettingKey, SettingValues } from '../../../electron/protocol/settings.ts';
import { escapeControlCharacters } from '../../../electron/common/text.ts';
import { Action, Row, Switch } from '../../components/controls.tsx';
import { runUserAction } from '../../api/requests.ts';
import type { LoadedSettings } from './use-settings.ts';

type SettingKeyByType<T> = { [K in SettingKey]: SettingValues[K] extends T ? K : never }[SettingKey];

interface Props<T> {
  settings: LoadedSettings;
  name: SettingKeyByType<T>;
  title: string;
  detail?: string;
}

export function FlagField({
  settings: { values, getLockReason, changeSettings },
  name,
  ...rowProps
}: Props<boolean>): ReactElement {
  return (
    <Switch
      {...rowProps}
      lockReason={getLockReason(name)}
      checked={values[name]}
      onChange={(isEnabled) => void runUserAction(() => changeSettings(() => ({ [name]: isEnabled })))}
    />
  );
}

export function NumberField({
  settings: { values, getLockReason, changeSettings },
  name,
  minValue,
  unit,
  ...rowProps
}: Props<number> & { minValue: number; unit: string }): ReactElement {
  const id = useId();
  const [inputText, setInputText] = useState<string>();
  const lockReason = getLockReason(name);
  // A number input would drop the letter of "3o", and read "1e1" as 10.
  const parsedValue =
    /^\s*\d{1,15}\s*$/.test(inputText ?? '') && Number(inputText) >= minValue ? Number(inputText) : undefined;
  const isInvalid = inputText !== undefined && parsedValue === undefined;
  const isEdited = parsedValue !== undefined && parsedValue !== values[name];
  const saveValue = async (): Promise<string | undefined> => {
    const isSaved = await changeSettings(() => ({ [name]: parsedValue }));
    setInputText(undefined);
    return isSaved ? 'Saved.' : undefined;
  };
  const handleSubmit = (event: FormEvent): void => {
    event.preventDefault();
    // Enter submits a form that has no button too.
    if (isEdited) void runUserAction(saveValue);
  };
  return (
    <Row {...rowProps} id={id} lockReason={lockReason}>
      <form className="inline-form" onSubmit={handleSubmit}>
        {isEdited && <button className="button primary">Save</button>}
        {isInvalid && (
          <span id={`${id}-error`} className="invalid" role="alert">
            Type a whole number, {minValue} or more.
          </span>
        )}
        <input
          id={id}
          inputMode="numeric"
          aria-invalid={isInvalid}
          aria-describedby={isInvalid ? `${id}-error` : undefined}
          disabled={Boolean(lockReason)}
          value={inputText ?? values[name]}
          onChange={({ target }) => setInputText(target.value)}
        />
        <span className="unit">{unit}</span>
      </form>
    </Row>
  );
}

export function RemovableRow({
  text,
  lockReason,
  onRemove,
  children,
}: {
  text: string;
  lockReason: string | undefined;
  onRemove: () => Promise<unknown>;
  children?: ReactNode;
}): ReactElement {
  return (
    <div className="row">
      <div className="subject">{escapeControlCharacters(text)}</div>
      {children}
      <Action
        Icon={Trash2}
        variant="small"
        label={`Remove ${escapeControlCharacters(text)}`}
        disabled={Boolean(lockReason)}
        run={onRemove}
      >
        Remove
      </Action>
    </div>
  );
}

/** A new item comes from `chooseItem`, or else from a dialog whose input is labelled `inputLabel`. */
export function ListField({
  settings: { values, getLockReason, changeSettings },
  name,
  addLabel,
  inputLabel,
  chooseItem,
  ...rowProps
}: Props<string[]> & {
  addLabel: string;
  inputLabel?: string;
  chooseItem?: () => Promise<string | null>;
}): ReactElement {
  const [items, lockReason] = [values[name], getLockReason(name)];
  const appendItem = async (inputText: string): Promise<void> => {
    const item = chooseItem ? await chooseItem() : inputText;
    if (item)
      await changeSettings(({ [name]: currentItems }) => ({
        [name]: currentItems.includes(item) ? currentItems : [...currentItems, item],
      }));
  };
  return (
    <section className="card rows" aria-label={rowProps.title}>
      <Row {...rowProps} lockReason={lockReason}>
        <Action
          disabled={Boolean(lockReason)}
          dialog={
            inputLabel
              ? { title: addLabel, confirmLabel: 'Add', field: { label: inputLabel, maxLength: 1000 } }
              : undefined
          }
          run={appendItem}
        >
          {addLabel}…
        </Action>
      </Row>
      {[...new Set(items)].map((item) => (
        <RemovableRow
          key={item}
          text={item}
          lockReason={lockReason}
          onRemove={() =>
            changeSettings((currentValues) => ({
              [name]: currentValues[name].filter((otherItem) => otherItem !== item),
            }))
          }
        />
      ))}
    </section>
  );
}
