// Reference Sigma matcher: evaluates each rule in turn, with built-in string searches and RegExp.
import { compileCheck, matchesAtPosition } from '../../electron/agent/detectors/sigma/checks.ts';
import type { Expression, Fields } from '../../electron/agent/detectors/sigma/rule.ts';

/** `lowerCaseFields` returns each field in lower case, cached per event. */
type Predicate = (fields: Fields, lowerCaseFields: Fields) => boolean;

function compilePredicate(expression: Expression): Predicate {
  switch (expression.is) {
    case 'all':
    case 'any': {
      const operands = expression.of.map(compilePredicate);
      return expression.is === 'all'
        ? (fields, lowerCaseFields) => operands.every((operand) => operand(fields, lowerCaseFields))
        : (fields, lowerCaseFields) => operands.some((operand) => operand(fields, lowerCaseFields));
    }
    case 'not': {
      const operand = compilePredicate(expression.of);
      return (fields, lowerCaseFields) => !operand(fields, lowerCaseFields);
    }
    case 'text': {
      const { field, values, place } = expression;
      return (_, lowerCaseFields) => {
        const text = lowerCaseFields.get(field);
        return text !== undefined && values.some((value) => matchesAtPosition(text, value, place));
      };
    }
    case 'pattern': {
      const { field, source, flags } = expression;
      const regex = source.startsWith('(?i)') ? new RegExp(source.slice(4), `${flags}i`) : new RegExp(source, flags);
      return (fields) => {
        const text = fields.get(field);
        return text !== undefined && regex.test(text);
      };
    }
    default:
      return compileCheck(expression);
  }
}

export function createNaiveMatcher(conditions: Expression[]): (fields: Fields) => number[] {
  const predicates = conditions.map(compilePredicate);
  return (fields) => {
    const cache = new Map<string, string | undefined>();
    const get = (name: string): string | undefined =>
      cache.get(name) ?? (cache.has(name) ? undefined : cache.set(name, fields.get(name)?.toLowerCase()).get(name));
    const lowerCaseFields = { get };
    const matchedIndices: number[] = [];
    for (let index = 0; index < predicates.length; index++)
      if (predicates[index]!(fields, lowerCaseFields)) matchedIndices.push(index);
    return matchedIndices;
  };
}
