import { RuleError, type Expression, type Template } from './rule.ts';
import { RuleSize } from './rule-size.ts';
import { createFieldTest } from './search.ts';

const MAX_EXPANSIONS = 10_000;

/** The values of each `%name%`. */
export type Placeholders = Record<string, string[]>;

function expandValue(value: string, placeholders: Placeholders): string[] {
  return value.split(/(?<!\\)%([^%\\]+)%/).reduce(
    (prefixes, segment, index) => {
      if (index % 2 === 0) return prefixes.map((prefix) => prefix + segment.replaceAll('\\%', '%'));
      if (!Object.hasOwn(placeholders, segment))
        throw new RuleError(`placeholder %${segment}% needs values under rules.placeholders in the configuration`);
      const suffixes = placeholders[segment]!;
      if (prefixes.length * suffixes.length > MAX_EXPANSIONS)
        throw new RuleError(`"${value}" expands to more than ${MAX_EXPANSIONS} values`);
      return prefixes.flatMap((prefix) => suffixes.map((suffix) => prefix + suffix));
    },
    [''],
  );
}

function expandValues(values: string[], placeholders: Placeholders): string[] {
  const size = new RuleSize();
  return values.flatMap(
    (value) => size.add({ is: 'unexpanded', key: '', values: expandValue(value, placeholders) }).values,
  );
}

export function fillPlaceholders(template: Template, placeholders: Placeholders, size = new RuleSize()): Expression {
  switch (template.is) {
    case 'unexpanded':
      return createFieldTest(template.key, expandValues(template.values, placeholders), size);
    case 'not':
      return { is: 'not', of: fillPlaceholders(template.of, placeholders, size) };
    case 'all':
    case 'any':
      return { is: template.is, of: template.of.map((part) => fillPlaceholders(part, placeholders, size)) };
    default:
      return template;
  }
}
