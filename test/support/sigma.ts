import { stringify } from 'yaml';
import { linkRules } from '../../electron/agent/detectors/sigma/linking.ts';
import { parseRuleFile } from '../../electron/agent/detectors/sigma/rule-file.ts';

export const PROCESS_LOG_SOURCE = { category: 'process_creation' };

/** A rule whose title is also its id and its name. */
export function createSigmaRule(title: string, selection: unknown, overrides: object = {}) {
  return {
    title,
    name: title,
    logsource: PROCESS_LOG_SOURCE,
    detection: { selection, condition: 'selection' },
    ...overrides,
  };
}

export function toYaml(...documents: object[]) {
  return documents.map((document) => stringify(document)).join('---\n');
}

export function parseAndLinkRules(documents: object[], placeholders = {}) {
  const file = parseRuleFile('test.yml', toYaml(...documents));
  const rules = linkRules(file.documents, placeholders);
  return { ...rules, problems: [...file.problems, ...rules.problems] };
}
