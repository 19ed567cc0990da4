// Compiles many conditions together. One pass over each field finds all their fixed texts, and only the conditions
// that one of those texts triggers are evaluated.
import { compileCheck, matchesAtPosition } from './checks.ts';
import { RegexBudgetError } from './linear-regex.ts';
import { buildPrefilter } from './prefilter.ts';
import type { Expression, Fields } from './rule.ts';
import { TextAutomaton } from './text-automaton.ts';
import {
  TextIndex,
  HIGH_CARDINALITY_FIELDS,
  type IndexedNeedle,
  type IndexedExpression,
  type IndexedTextTest,
} from './text-index.ts';

const TRUE = -1;
const FALSE = -2;
/** Within these limits, each needle is searched for directly, without the automaton. */
const DIRECT_SEARCH_LIMITS = { maxNeedleCount: 4, maxValueLength: 1024 };

type Predicate = (fields: Fields) => boolean;

/** Many short lists in two arrays. List n runs from `starts[n]` to `starts[n + 1]`. */
interface PackedLists {
  starts: Int32Array;
  items: Int32Array;
}

interface IndexedField {
  name: string;
  automaton: TextAutomaton;
  /** For each needle, the tests that it satisfies and the conditions that it triggers. */
  tests: PackedLists;
  triggeredConditions: PackedLists;
  /** If this does not match, the field has no trigger, and is scanned only when a candidate condition needs it. */
  prefilter: RegExp | undefined;
  scanEpoch: number;
}

function packLists(lists: number[][]): PackedLists {
  const starts = new Int32Array(lists.length + 1);
  lists.forEach(({ length }, index) => (starts[index + 1] = starts[index]! + length));
  return { starts, items: Int32Array.from(lists.flat()) };
}

function isTrigger({ triggers }: IndexedNeedle): boolean {
  return triggers.length > 0;
}

function createIndexedField(name: string, needles: IndexedNeedle[]): IndexedField {
  const triggers = needles.filter(isTrigger);
  return {
    name,
    automaton: new TextAutomaton(needles),
    tests: packLists(needles.map(({ tests }) => tests)),
    triggeredConditions: packLists(needles.map((needle) => needle.triggers)),
    prefilter: triggers.length > 0 && !HIGH_CARDINALITY_FIELDS.includes(name) ? buildPrefilter(triggers) : undefined,
    scanEpoch: 0,
  };
}

export class Matcher {
  private readonly fields: Map<string, IndexedField>;
  private readonly triggerFields: IndexedField[];
  private readonly untriggeredConditions: number[];
  /** Three integers per step: a text test index or ~predicate index, the next step if true, and if false. */
  private readonly steps: Int32Array;
  private readonly entries: Int32Array;
  private readonly predicates: Predicate[] = [];
  /** The epoch (event counter) in which each test last matched or condition was a candidate. Bytes fit the CPU cache. */
  private readonly testEpochs: Uint8Array;
  private readonly candidateEpochs: Uint8Array;
  private readonly candidates: Int32Array;
  private candidateCount = 0;
  private epoch = 0;

  /** `onBudgetExceeded` receives the index of a condition that evaluated to false after a `RegexBudgetError`. */
  constructor(
    conditions: Expression[],
    private readonly onBudgetExceeded: (condition: number) => void,
  ) {
    const index = new TextIndex(conditions);
    // As an object's keys the names are interned, which makes each look-up of a field a comparison of pointers.
    const fieldEntries = Object.entries(Object.fromEntries(index.fields));
    this.fields = new Map(
      fieldEntries.map(([name, needles]) => [name, createIndexedField(name, [...needles.values()])]),
    );
    this.triggerFields = [...this.fields.values()].filter(
      ({ triggeredConditions }) => triggeredConditions.items.length > 0,
    );
    this.untriggeredConditions = index.untriggeredConditions;
    const steps: number[] = [];
    this.entries = Int32Array.from(index.conditions, (node) => this.emitNode(node, TRUE, FALSE, steps));
    this.steps = Int32Array.from(steps);
    this.testEpochs = new Uint8Array(index.tests.size);
    this.candidateEpochs = new Uint8Array(conditions.length);
    this.candidates = new Int32Array(conditions.length);
  }

  /** The indices of the conditions that hold, ascending. */
  match(fields: Fields): number[] {
    this.findCandidates(fields);
    const matchedIndices: number[] = [];
    for (let index = 0; index < this.candidateCount; index++)
      if (this.evaluateCondition(this.candidates[index]!, fields)) matchedIndices.push(this.candidates[index]!);
    return matchedIndices.length > 1 ? matchedIndices.sort((a, b) => a - b) : matchedIndices;
  }

  /** Whether `findCandidates` determines the test's result. A trigger that it did not find is absent from the field. */
  private isResolvedByScan({ field: name, needles }: IndexedTextTest): boolean {
    const { triggeredConditions, prefilter } = this.fields.get(name)!;
    return (triggeredConditions.items.length > 0 && !prefilter) || needles.every(isTrigger);
  }

  /** Estimates the evaluation cost that remains after `findCandidates`. */
  private estimateCost(node: IndexedExpression): number {
    if (node.is === 'text') return Number(!this.isResolvedByScan(node));
    if (node.is === 'check') return 8;
    return node.is === 'not'
      ? this.estimateCost(node.of)
      : node.of.reduce((sum, part) => sum + this.estimateCost(part), 0);
  }

  private emitNode(node: IndexedExpression, ifTrue: number, ifFalse: number, steps: number[]): number {
    if (node.is === 'not') return this.emitNode(node.of, ifFalse, ifTrue, steps);
    const addStep = (test: number): number => steps.push(test, ifTrue, ifFalse) - 3;
    const addPredicate = (check: Predicate): number => addStep(~(this.predicates.push(check) - 1));
    if (node.is === 'check') return addPredicate(compileCheck(node.check));
    if (node.is === 'text')
      return this.isResolvedByScan(node) ? addStep(node.test) : addPredicate(this.createDeferredTest(node));
    const operands = node.of.map((part) => ({ part, cost: this.estimateCost(part) })).sort((a, b) => a.cost - b.cost);
    return node.is === 'all'
      ? operands.reduceRight((continuation, { part }) => this.emitNode(part, continuation, ifFalse, steps), ifTrue)
      : operands.reduceRight((continuation, { part }) => this.emitNode(part, ifTrue, continuation, steps), ifFalse);
  }

  private createDeferredTest({ field: name, test, needles }: IndexedTextTest): Predicate {
    const field = this.fields.get(name)!;
    return (fields) => {
      const value = field.scanEpoch === this.epoch ? undefined : fields.get(field.name);
      if (
        value !== undefined &&
        needles.length <= DIRECT_SEARCH_LIMITS.maxNeedleCount &&
        value.length <= DIRECT_SEARCH_LIMITS.maxValueLength
      ) {
        const lowerCaseValue = value.toLowerCase();
        return needles.some(({ text, position }) => matchesAtPosition(lowerCaseValue, text, position));
      }
      if (value !== undefined) this.scanField(field, value);
      return this.testEpochs[test] === this.epoch;
    };
  }

  private findCandidates(fields: Fields): void {
    if (++this.epoch === 256) {
      for (const epochs of [this.testEpochs, this.candidateEpochs]) epochs.fill(0);
      for (const field of this.fields.values()) field.scanEpoch = 0;
      this.epoch = 1;
    }
    this.candidateCount = 0;
    for (const condition of this.untriggeredConditions) this.candidates[this.candidateCount++] = condition;
    for (const field of this.triggerFields) {
      const value = fields.get(field.name);
      if (value !== undefined && (!field.prefilter || field.prefilter.test(value))) this.scanField(field, value);
    }
  }

  private scanField(field: IndexedField, value: string): void {
    const { testEpochs, candidateEpochs, candidates, epoch } = this;
    const { automaton } = field;
    const { starts: testStarts, items: tests } = field.tests;
    const { starts: triggeredStarts, items: triggeredConditions } = field.triggeredConditions;
    field.scanEpoch = epoch;
    for (let hitIndex = automaton.scan(value) - 1; hitIndex >= 0; hitIndex--) {
      const needle = automaton.matchedNeedles[hitIndex]!;
      for (let index = testStarts[needle]!, end = testStarts[needle + 1]!; index < end; index++)
        testEpochs[tests[index]!] = epoch;
      for (let index = triggeredStarts[needle]!, end = triggeredStarts[needle + 1]!; index < end; index++) {
        const condition = triggeredConditions[index]!;
        if (candidateEpochs[condition] !== epoch) candidates[this.candidateCount++] = condition;
        candidateEpochs[condition] = epoch;
      }
    }
  }

  private evaluateCondition(condition: number, fields: Fields): boolean {
    const { steps, testEpochs, epoch } = this;
    let step = this.entries[condition]!;
    try {
      while (step >= 0) {
        const test = steps[step]!;
        step = steps[step + ((test >= 0 ? testEpochs[test] === epoch : this.predicates[~test]!(fields)) ? 1 : 2)]!;
      }
    } catch (error) {
      if (!(error instanceof RegexBudgetError)) throw error;
      this.onBudgetExceeded(condition);
    }
    return step === TRUE;
  }
}
