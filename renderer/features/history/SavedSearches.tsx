import { Bookmark, X } from 'lucide-react';
import type { ReactElement } from 'react';
import type { Preferences } from '../../../electron/protocol/preferences.ts';
import { escapeControlCharacters, truncateText } from '../../../electron/common/text.ts';
import { Action } from '../../components/controls.tsx';
import { changePreferences, submitPreferences } from '../../api/requests.ts';
import { useSession } from '../../api/session.ts';

const MAX_NAME_LENGTH = 60;

type Search = Omit<Preferences['savedSearches'][number], 'name'>;

const useSavedSearches = (): Preferences['savedSearches'] =>
  useSession(({ preferences }) => preferences!.savedSearches);

export function SaveSearch({ search }: { search: Search }): ReactElement {
  const savedSearches = useSavedSearches();
  const field = {
    label: 'Name',
    maxLength: MAX_NAME_LENGTH,
    initial: truncateText(search.query || search.kind, MAX_NAME_LENGTH),
  };
  return (
    <Action
      Icon={Bookmark}
      dialog={{ title: 'Save this search', confirmLabel: 'Save', field }}
      run={(name) =>
        changePreferences({
          savedSearches: [...savedSearches.filter((savedSearch) => savedSearch.name !== name), { name, ...search }],
        })
      }
    >
      Save
    </Action>
  );
}

export function SavedSearches({ onSelect }: { onSelect: (search: Search) => void }): ReactElement | null {
  const savedSearches = useSavedSearches();
  if (savedSearches.length === 0) return null;
  return (
    <ul className="saved" aria-label="Saved searches">
      {savedSearches.map((search) => (
        <li key={search.name}>
          <button title={escapeControlCharacters(search.query)} onClick={() => onSelect(search)}>
            {escapeControlCharacters(search.name)}
          </button>
          <button
            className="icon"
            aria-label={`Forget ${escapeControlCharacters(search.name)}`}
            onClick={() =>
              submitPreferences({ savedSearches: savedSearches.filter((savedSearch) => savedSearch !== search) })
            }
          >
            <X size={13} />
          </button>
        </li>
      ))}
    </ul>
  );
}
