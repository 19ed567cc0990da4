// Mutates parsed JSON and YAML values, so that the result is syntactically valid and reaches validation.
import { pickRandom, type Random } from '../../electron/ml/random.ts';
import { mutateText } from './text.ts';

const EDGE_VALUES = [null, true, false, 0, -1, 0.5, 2, 2 ** 31, 2 ** 53, -1e300, 1e300, '', ' ', 'x', [], {}, [null], [[]]]; // prettier-ignore
/** Placeholder for nesting too deep for JSON.stringify. */
const DEEP_NESTING_MARKER = '@deep@';

type PropertyReference = [parent: Record<string, unknown>, key: string];

function listProperties(value: unknown): PropertyReference[] {
  if (typeof value !== 'object' || value === null) return [];
  const parent = value as PropertyReference[0];
  return Object.keys(parent).flatMap((key): PropertyReference[] => [[parent, key], ...listProperties(parent[key])]);
}

export function mutateValue(original: unknown, random: Random, words: string[] = []): unknown {
  const root = { value: structuredClone(original) };
  for (let editCount = pickRandom([1, 1, 1, 2, 4], random); editCount > 0; editCount--) {
    const properties = listProperties(root);
    const [[parent, key], [sourceParent, sourceKey]] = [pickRandom(properties, random), pickRandom(properties, random)];
    const value = parent[key];
    const createReplacement = (): unknown =>
      typeof value === 'string' ? mutateText(value, random, words) : structuredClone(pickRandom(EDGE_VALUES, random));
    const mutations = [
      () => (parent[key] = createReplacement()),
      () => (parent[key] = createReplacement()),
      () => (parent[key] = structuredClone(pickRandom([...EDGE_VALUES, DEEP_NESTING_MARKER], random))),
      () => (parent[key] = structuredClone(sourceParent[sourceKey])),
      () => (parent[key] = Array.isArray(value) ? [...value, ...structuredClone(value)] : [value]),
      () => (parent[key] = undefined),
      () =>
        (parent[pickRandom([sourceKey, mutateText(key, random, words).slice(0, 200)], random)] =
          structuredClone(value)),
    ];
    // The last mutation adds a key, which does not apply to arrays.
    pickRandom(Array.isArray(parent) ? mutations.slice(0, -1) : mutations, random)();
  }
  return root.value ?? null;
}

/** With probability 0.2, also mutates the serialized text. */
export function mutateJson(json: string, random: Random, words: string[] = []): string {
  const depth = pickRandom([40, 20_000], random);
  const mutatedJson = JSON.stringify(mutateValue(JSON.parse(json), random, words));
  const text = mutatedJson.replace(`"${DEEP_NESTING_MARKER}"`, '['.repeat(depth) + ']'.repeat(depth));
  return random() < 0.2 ? mutateText(text, random, words) : text;
}
