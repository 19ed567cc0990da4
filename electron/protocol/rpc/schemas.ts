// Parameter schemas that the RPC methods and the desktop tasks share.
import * as z from 'zod/mini';
import { CATEGORIES } from '../events/record.ts';
import type { HistoryFilter } from '../history.ts';

export const emptyParamsSchema = z.strictObject({});

export function createStringSchema(maxLength: number): z.ZodMiniString {
  return z.string().check(z.maxLength(maxLength));
}

export const historyFilterSchema = z.partial(
  z.strictObject({
    query: z.string(),
    kind: z.enum(['event', 'alert']),
    category: z.enum(CATEGORIES),
    since: z.number(),
    until: z.number(),
    before: z.number(),
    after: z.number(),
  }),
) satisfies z.ZodMiniType<HistoryFilter>;

/** Declares a result type in a table entry. Results are not validated, so there is no value at run time. */
export function declareResult<Result>(): Result {
  return undefined as Result;
}
