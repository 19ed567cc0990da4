// Validation of requests from another process.
import * as z from 'zod/mini';
import createEnglishLocale from 'zod/v4/locales/en.js';
import { UserError } from '../../common/errors.ts';
import { isNestedTooDeep, MAX_NESTING_DEPTH } from '../../common/nesting.ts';
import { RPC_METHODS, type RpcMethod, type RpcParams } from './methods.ts';

export type RpcRequest = {
  readonly [M in RpcMethod]: { readonly method: M; readonly params: RpcParams<M> };
}[RpcMethod];

const MAX_PARAMS_DEPTH = 2 * MAX_NESTING_DEPTH;
/** An error quotes the request's own names and keys, which can be of any length. */
const MAX_QUOTED_LENGTH = 200;
const { localeError } = createEnglishLocale();

export const envelopeSchema = z.object({ id: z.int(), version: z.int() });

/** Validates `params` against the entry `name` of `table`. Throws a `UserError` with the name, path and cause. */
export function parseParams(table: Record<string, { params: z.ZodMiniType }>, name: unknown, params: unknown): unknown {
  if (typeof name !== 'string') throw new UserError(`Invalid method name: expected string, received ${typeof name}`);
  if (!Object.hasOwn(table, name)) throw new UserError(`Unknown method "${name.slice(0, MAX_QUOTED_LENGTH)}"`);
  const createError = (path: PropertyKey[], cause: string): UserError =>
    new UserError(
      `Invalid parameters for ${name}: ${['params', ...path].join('.').slice(0, MAX_QUOTED_LENGTH)}: ${cause.slice(0, MAX_QUOTED_LENGTH)}`,
    );
  if (isNestedTooDeep(params, MAX_PARAMS_DEPTH)) throw createError([], `Nested more than ${MAX_PARAMS_DEPTH} deep`);
  const { data, error } = table[name]!.params.safeParse(params, { error: localeError });
  if (error) throw createError(error.issues[0]!.path, error.issues[0]!.message);
  return data;
}

export function parseRequest(message: unknown): RpcRequest {
  const { method, params } = (message ?? {}) as { method?: unknown; params?: unknown };
  return { method, params: parseParams(RPC_METHODS, method, params) } as RpcRequest;
}
