import { combineOperands, RuleError, type Template } from './rule.ts';

const MAX_LENGTH = 4096;
const MAX_NESTING = 32;
const RESERVED_TOKENS = ['and', 'or', 'not', 'of', ')'];

function matchesWildcard(pattern: string, name: string): boolean {
  const [prefix = '', ...segments] = pattern.split('*');
  if (segments.length === 0) return name === prefix;
  const suffix = segments.pop()!;
  let position = name.startsWith(prefix) ? prefix.length : Infinity;
  for (const segment of segments)
    position = name.includes(segment, position) ? name.indexOf(segment, position) + segment.length : Infinity;
  return name.endsWith(suffix) && position <= name.length - suffix.length;
}

/** Precedence, lowest first: `or`, `and`, `not`, `1 of` and `all of`, parentheses. */
function parseCondition(text: string, searches: Map<string, Template>): Template {
  if (text.includes('|')) throw new RuleError('Sigma 2 has no aggregations after "|". Write a correlation rule');
  const tokens = text.match(/[()]|[^\s()]+/g) ?? [];
  let position = 0;
  const acceptToken = (keyword: string): boolean => tokens[position]?.toLowerCase() === keyword && ++position > 0;
  const createSyntaxError = (): RuleError =>
    new RuleError(
      position < tokens.length ? `unexpected token "${tokens[position]}" in condition` : 'unexpected end of condition',
    );

  const readIdentifier = (): string => {
    if (position >= tokens.length || RESERVED_TOKENS.includes(tokens[position]!.toLowerCase()))
      throw createSyntaxError();
    return tokens[position++]!;
  };
  const selectSearches = (pattern: string, isSelected: (name: string) => boolean): Template[] => {
    const matches = [...searches].filter(([name]) => isSelected(name)).map(([, search]) => search);
    if (matches.length === 0) throw new RuleError(`condition references search "${pattern}", which is not defined`);
    return matches;
  };
  const parseList = (operator: 'and' | 'or', parseItem: () => Template): Template => {
    const items = [parseItem()];
    while (acceptToken(operator)) items.push(parseItem());
    return combineOperands(operator === 'and' ? 'all' : 'any', items);
  };
  const parseDisjunction = (depth: number): Template => parseList('or', () => parseList('and', () => parseTerm(depth)));
  const parseTerm = (depth: number): Template => {
    if (depth > MAX_NESTING) throw new RuleError(`condition is nested more than ${MAX_NESTING} deep`);
    if (acceptToken('not')) return { is: 'not', of: parseTerm(depth + 1) };
    if (acceptToken('(')) {
      const innerCondition = parseDisjunction(depth + 1);
      if (!acceptToken(')')) throw createSyntaxError();
      return innerCondition;
    }
    const firstToken = readIdentifier();
    if (!acceptToken('of')) return selectSearches(firstToken, (name) => name === firstToken)[0]!;
    if (!/^(1|any|all)$/i.test(firstToken))
      throw new RuleError(`invalid quantifier "${firstToken} of" in condition; expected "1 of" or "all of"`);
    const pattern = readIdentifier();
    const selectedSearches = selectSearches(pattern, (name) =>
      pattern === 'them' ? !name.startsWith('_') : matchesWildcard(pattern, name),
    );
    return combineOperands(firstToken.toLowerCase() === 'all' ? 'all' : 'any', selectedSearches);
  };

  const condition = parseDisjunction(0);
  if (position < tokens.length) throw createSyntaxError();
  return condition;
}

/** Returns the disjunction of the conditions in `texts`. */
export function parseConditions(texts: string[], searches: Map<string, Template>): Template {
  if (texts.join('').length > MAX_LENGTH) throw new RuleError(`condition length exceeds ${MAX_LENGTH} characters`);
  return combineOperands(
    'any',
    texts.map((text) => parseCondition(text, searches)),
  );
}
