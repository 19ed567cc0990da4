// Indexes the literals of many conditions, and selects each condition's rarest required literals as its trigger.
import type { Needle } from './needle-trie.ts';
import { findRequiredLiterals } from './regex-literals.ts';
import { parseRegex } from './regex-syntax.ts';
import type { Check, Expression, Logic, TextTest } from './rule.ts';

/** The other fields have few distinct values, so even a long text in them is common. */
export const HIGH_CARDINALITY_FIELDS = ['Image', 'ParentImage', 'OriginalFileName', 'CommandLine', 'TargetFilename'];
const FREQUENCY_IN_OTHER_FIELDS = 1 / 8;
/** Past this length a text is no rarer for being longer. */
const MAX_SIGNIFICANT_LENGTH = 12;

export interface IndexedNeedle extends Needle {
  /** The text tests that it satisfies. */
  tests: number[];
  /** Number of negated tests that contain this needle. */
  negationCount: number;
  /** Indices of the conditions that this needle makes candidates. */
  triggers: number[];
}

export interface IndexedTextTest {
  is: 'text';
  field: string;
  test: number;
  needles: IndexedNeedle[];
}

export type IndexedExpression = Logic<IndexedTextTest | { is: 'check'; check: Check }>;

/** Needles of which at least one must occur, and the estimated frequency of that. */
interface Trigger {
  needles: IndexedNeedle[];
  frequency: number;
}

/** Estimates a higher frequency for short literals, for those in many tests, and most for those in negated tests. */
function estimateFrequency({ text, position, tests, negationCount }: IndexedNeedle): number {
  return (
    (tests.length + 16 * negationCount) *
    2 ** -Math.min(MAX_SIGNIFICANT_LENGTH, text.length + (position === 'anywhere' ? 0 : 2))
  );
}

function selectTrigger(node: IndexedExpression): Trigger | undefined {
  if (node.is === 'text') {
    const baseFrequency = HIGH_CARDINALITY_FIELDS.includes(node.field) ? 0 : FREQUENCY_IN_OTHER_FIELDS;
    return {
      needles: node.needles,
      frequency: node.needles.reduce((sum, needle) => sum + estimateFrequency(needle), baseFrequency),
    };
  }
  if (node.is === 'check' || node.is === 'not') return undefined;
  const triggers = node.of.map(selectTrigger).filter((trigger) => trigger !== undefined);
  if (node.is === 'all') return triggers.sort((a, b) => a.frequency - b.frequency)[0];
  if (triggers.length < node.of.length) return undefined;
  return {
    needles: triggers.flatMap(({ needles }) => needles),
    frequency: triggers.reduce((sum, { frequency }) => sum + frequency, 0),
  };
}

export class TextIndex {
  readonly conditions: IndexedExpression[];
  /** Indices of the conditions that require no literal. */
  readonly untriggeredConditions: number[] = [];
  readonly fields = new Map<string, Map<string, IndexedNeedle>>();
  readonly tests = new Map<string, IndexedTextTest>();

  constructor(conditions: Expression[]) {
    this.conditions = conditions.map((condition) => this.indexExpression(condition, false));
    this.conditions.map(selectTrigger).forEach((trigger, condition) => {
      if (!trigger) this.untriggeredConditions.push(condition);
      for (const needle of new Set(trigger?.needles)) needle.triggers.push(condition);
    });
  }

  private indexExpression(expression: Expression, isNegated: boolean): IndexedExpression {
    switch (expression.is) {
      case 'text': {
        const test = this.addTextTest(expression);
        for (const needle of test.needles) needle.negationCount += Number(isNegated);
        return test;
      }
      case 'not':
        return { is: 'not', of: this.indexExpression(expression.of, !isNegated) };
      case 'all':
      case 'any':
        return { is: expression.is, of: expression.of.map((part) => this.indexExpression(part, isNegated)) };
      case 'pattern': {
        const { field, source, flags } = expression;
        const literalTests = findRequiredLiterals(parseRegex(source, flags)).map((values) =>
          this.addTextTest({ is: 'text', field, place: 'anywhere', values }),
        );
        return { is: 'all', of: [...literalTests, { is: 'check', check: expression }] };
      }
      default:
        return { is: 'check', check: expression };
    }
  }

  private addTextTest({ field, place: position, values }: TextTest): IndexedTextTest {
    const key = JSON.stringify([field, position, values]);
    if (this.tests.has(key)) return this.tests.get(key)!;
    const needlesByKey = this.fields.getOrInsert(field, new Map());
    const test = this.tests.size;
    const needles = values.map((text) => {
      const needle = needlesByKey.getOrInsert(`${position} ${text}`, {
        text,
        position,
        tests: [],
        negationCount: 0,
        triggers: [],
      });
      needle.tests.push(test);
      return needle;
    });
    return this.tests.set(key, { is: 'text', field, test, needles }).get(key)!;
  }
}
