import { RuleError, type Template } from './rule.ts';

const MAX_VALUES = 50_000;
const MAX_MEGABYTES = 8;
const MAX_PATTERNS = 256;

/** Modifiers, keywords, placeholders and conditions multiply a rule's size, so limits are checked during expansion. */
export class RuleSize {
  private valueCount = 0;
  private characterCount = 0;
  private patternCount = 0;

  /** Throws once the rule is too large. */
  add<T extends Template>(part: T): T {
    const template: Template = part;
    if (template.is === 'all' || template.is === 'any') for (const child of template.of) this.add(child);
    else if (template.is === 'not') this.add(template.of);
    this.valueCount += 'values' in template ? template.values.length : 1;
    if ('values' in template) for (const value of template.values) this.characterCount += value.length;
    this.patternCount += Number(template.is === 'pattern');
    if (this.valueCount > MAX_VALUES) throw new RuleError(`rule has more than ${MAX_VALUES} values`);
    if (this.characterCount > MAX_MEGABYTES * 2 ** 20)
      throw new RuleError(`rule values expand to more than ${MAX_MEGABYTES} MB`);
    if (this.patternCount > MAX_PATTERNS)
      throw new RuleError(`rule has more than ${MAX_PATTERNS} regular expressions and inner wildcards`);
    return part;
  }
}
