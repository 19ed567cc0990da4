import { createLazyGetter } from '../../../common/lazy.ts';
import { isActionableSeverity } from '../../../protocol/events/severity.ts';
import { getBaseName } from '../../../common/text.ts';
import { getBuiltInRules } from './built-in-rules.ts';
import { linkRules } from './linking.ts';
import { RuleSet } from './rule-set.ts';
import type { RuleMetadata } from './rule.ts';

const getCommandRuleSet = createLazyGetter(() => new RuleSet(linkRules(getBuiltInRules(), {}), () => {}));

/** The built-in rule that a start-up entry would break when it runs, by itself or in a shell. */
export function findRuleMatchingCommand(command: string): RuleMetadata | undefined {
  const executableName = getBaseName(/^"([^"]*)|^\S*/.exec(command)![0].replace('"', '')).replace(/\.exe$/i, '');
  const launchVariants = [
    ['linux', '/bin/sh'],
    ['linux', `/bin/${executableName}`],
    ['windows', `\\${executableName}.exe`],
  ] as const;
  const matchedRules = launchVariants.flatMap(([product, Image]) => {
    const fields = new Map(Object.entries({ Image, CommandLine: command }));
    return getCommandRuleSet().match({
      product,
      category: 'process_creation',
      time: 0,
      get: (name) => fields.get(name),
    });
  });
  // An installer may be run from the network once, but nothing honest is at every start.
  return matchedRules.find(({ severity, id }) => isActionableSeverity(severity) || id === 'picket-download-and-run');
}
