import { Search } from 'lucide-react';
import { useState, type ReactElement } from 'react';
import { formatInteger, formatCount, escapeControlCharacters } from '../../../electron/common/text.ts';
import { Row, Switch } from '../../components/controls.tsx';
import { SeverityBadge } from '../../components/display.tsx';
import { runUserAction, useAgentQuery } from '../../api/requests.ts';
import type { LoadedSettings } from './use-settings.ts';

const MAX_LISTED_RULES = 100;

export function Rules({
  settings: { values, getLockReason, changeSettings },
}: {
  settings: LoadedSettings;
}): ReactElement {
  const { value: rules = [] } = useAgentQuery('rules', {});
  const [searchText, setSearchText] = useState('');
  const [disabledIds, lockReason] = [values['rules.disabled'], getLockReason('rules.disabled')];
  // Rules that were disabled at mount are sorted first, and keep their position when toggled.
  const [initiallyDisabledIds] = useState(new Set(disabledIds));
  const matchingRules = rules
    .filter(({ id, title, author }) =>
      `${id} ${title} ${author}`.toLowerCase().includes(searchText.trim().toLowerCase()),
    )
    .sort((a, b) => Number(initiallyDisabledIds.has(b.id)) - Number(initiallyDisabledIds.has(a.id)));
  const setRuleEnabled = (id: string, isEnabled: boolean): void =>
    void runUserAction(() =>
      changeSettings(({ 'rules.disabled': currentIds }) => ({
        'rules.disabled': [...currentIds.filter((otherId) => otherId !== id), ...(isEnabled ? [] : [id])],
      })),
    );
  return (
    <section className="card rows" aria-label="Rules">
      <Row
        title={`${formatCount(rules.length, 'rule')} for this system`}
        detail={`${formatInteger(disabledIds.length)} turned off. An exception is narrower, so try that first.`}
        lockReason={lockReason}
      >
        <label className="search">
          <Search size={16} />
          <input
            type="search"
            aria-label="Find a rule"
            placeholder="Find a rule"
            value={searchText}
            onChange={({ target }) => setSearchText(target.value)}
          />
        </label>
      </Row>
      <fieldset disabled={Boolean(lockReason)} className="rows" aria-label="Rules that are on">
        {matchingRules.slice(0, MAX_LISTED_RULES).map(({ id, title, severity, author }) => (
          <Switch
            key={id}
            title={escapeControlCharacters(title)}
            detail={
              <>
                <SeverityBadge severity={severity} /> {escapeControlCharacters(`${id}, by ${author}`)}
              </>
            }
            checked={!disabledIds.includes(id)}
            onChange={(isEnabled) => setRuleEnabled(id, isEnabled)}
          />
        ))}
      </fieldset>
      {matchingRules.length > MAX_LISTED_RULES && (
        <Row
          title={`And ${formatInteger(matchingRules.length - MAX_LISTED_RULES)} more`}
          detail="Search to find them."
        />
      )}
    </section>
  );
}
