/** `JSON.parse` accepts nesting that would overflow the stack in `JSON.stringify` or in a search. */
export const MAX_NESTING_DEPTH = 32;

export function isNestedTooDeep(value: unknown, remainingDepth = MAX_NESTING_DEPTH): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (remainingDepth === 0) return true;
  for (const key in value)
    if (isNestedTooDeep((value as Record<string, unknown>)[key], remainingDepth - 1)) return true;
  return false;
}
