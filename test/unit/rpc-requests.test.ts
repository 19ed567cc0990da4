import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { UserError } from '../../electron/common/errors.ts';
import { RPC_METHODS } from '../../electron/protocol/rpc/methods.ts';
import { parseRequest } from '../../electron/protocol/rpc/requests.ts';

test.each([
  ['search', { limit: 1e9 }, 'Invalid parameters for search: params.limit: Too big: expected number to be <=1000'],
  ['search', { limit: 1, limt: 1 }, 'Invalid parameters for search: params: Unrecognized key: "limt"'],
  [
    'recordResponse',
    { action: 'file-restored', file: { path: 1 } },
    'params.file.path: Invalid input: expected string',
  ],
  ['status', undefined, 'Invalid parameters for status: params: Invalid input: expected object, received undefined'],
  ['constructor', {}, 'Unknown method "constructor"'],
  [7, {}, 'Invalid method name: expected string, received number'],
])('the error for %s with %j names the cause', (method, params, message) => {
  expect(() => parseRequest({ method, params })).toThrow(message);
});

test('an error quotes a bounded part of the request', () => {
  const longName = 'x'.repeat(100_000);
  expect(() => parseRequest({ method: longName })).toThrow(/^.{1,500}$/);
  expect(() => parseRequest({ method: 'status', params: { [longName]: 1 } })).toThrow(/^.{1,500}$/);
});

function describeOutcome(method: string, params: unknown) {
  try {
    return `Accepted ${parseRequest({ method, params }).method}`;
  } catch (error) {
    if (error instanceof UserError) return error.message;
    throw error;
  }
}

test('any JSON parameters are accepted, or rejected with the name of the method', async () => {
  await fc.assert(
    fc.property(fc.constantFrom(...Object.keys(RPC_METHODS)), fc.jsonValue(), (method, params) => {
      expect(describeOutcome(method, params)).toMatch(
        new RegExp(`^(Accepted ${method}$|Invalid parameters for ${method}: params)`),
      );
    }),
  );
});

test('every method that an ordinary user may call either only reads or uses the write quota', () => {
  const unmeteredMethods = Object.entries(RPC_METHODS)
    .filter(([, { access, usesWriteQuota, isCancellable }]) => access === 'user' && !usesWriteQuota && !isCancellable)
    .map(([name]) => name);
  expect(unmeteredMethods.sort()).toEqual(['cost', 'rules', 'settings', 'status', 'subscribe']);
});
