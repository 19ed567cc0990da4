import { pickRandom, createSeededRandom, type Random } from '../../electron/ml/random.ts';
import { UserError } from '../../electron/common/errors.ts';

/** One parser, ready to be fuzzed. */
export interface FuzzTarget {
  seeds: Buffer[];
  mutate(seed: Buffer, random: Random): Buffer;
  /** Returns whether `input` was accepted. Any exception is a finding. */
  check(input: Buffer): boolean | Promise<boolean>;
  close?(): Promise<void>;
}

/** Matches runtime errors of V8, Node and SQLite. These indicate a bug, even when wrapped in a UserError. */
const RUNTIME_ERROR_PATTERN =
  /Cannot (read propert|destructure|convert|use 'in')|is not (a function|iterable|valid JSON)|call stack|Invalid (array|string|typed|time value|URL)|out of range|outside (the|buffer) bounds|(in|of|after) JSON|should be a multiple|must be of type|constraint failed|SQLite3|unreachable/;

export function assertNoRuntimeErrors(messages: string[]): void {
  const runtimeMessage = messages.find((message) => RUNTIME_ERROR_PATTERN.test(message));
  if (runtimeMessage) throw new Error(`Message contains a runtime error: ${runtimeMessage.slice(-300)}`);
}

/** Returns undefined if `read` throws a UserError that contains no runtime error message. */
export async function catchUserError<T>(read: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await read();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    assertNoRuntimeErrors([error.message]);
    return undefined;
  }
}

/** Generates the input from `seed` alone, so that a single run can be reproduced. */
export function generateInput(target: FuzzTarget, seed: number): Buffer {
  const random = createSeededRandom(seed);
  return target.mutate(pickRandom(target.seeds, random), random);
}
