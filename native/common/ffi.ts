import { createRequire } from 'node:module';
import type * as Koffi from 'koffi';
import { createLazyGetter } from '../../electron/common/lazy.ts';
import { getAgentPath } from '../../electron/instance/paths.ts';

export const getFfi = createLazyGetter(() => createRequire(getAgentPath('package.json'))('koffi') as typeof Koffi);

/** Integers, strings, pointers, and buffers that C reads or fills. */
export type NativeArgument = number | bigint | string | Uint8Array | null;
export type NativeFunction<Result = number> = (...args: NativeArgument[]) => Result;

/** Returns a view of native memory without copying. It is valid until C frees that memory. */
export function viewMemory(pointer: bigint, length: number): Buffer {
  return length === 0 ? Buffer.alloc(0) : Buffer.from(getFfi().view(pointer, length));
}
