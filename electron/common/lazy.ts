/** Calls `create` on first use, and again at each use while it throws or returns a nullish value. */
export function createLazyGetter<T>(create: () => T): () => T {
  let value: T | undefined;
  return () => (value ??= create());
}
