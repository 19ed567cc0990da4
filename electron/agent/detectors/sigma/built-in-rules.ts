// The build replaces this module with the parsed rules, which saves 250 ms at each start.
import { readdirSync, readFileSync } from 'node:fs';
import { createLazyGetter } from '../../../common/lazy.ts';
import { getPackagePath } from '../../../instance/paths.ts';
import { parseRuleFile } from './rule-file.ts';
import type { SigmaDocument } from './rule.ts';

const RULES_DIRECTORY = 'resources/rules';

export const getBuiltInRules = createLazyGetter((): SigmaDocument[] =>
  readdirSync(getPackagePath(RULES_DIRECTORY)).flatMap((name) => {
    const { documents, problems } = parseRuleFile(
      `${RULES_DIRECTORY}/${name}`,
      readFileSync(getPackagePath(RULES_DIRECTORY, name), 'utf8'),
    );
    if (problems.length > 0) throw new Error(`Invalid built-in rule: ${problems[0]}`);
    return documents.map((document) => ({ ...document, builtIn: true }));
  }),
);
