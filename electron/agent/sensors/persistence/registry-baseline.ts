import type { LocatedFact } from '../../../protocol/events/persistence.ts';
import { computeLegacyRegistryId } from '../../core/legacy-sentences.ts';
import { computeEntryId } from './entries.ts';

export const MACHINE_HIVE = '';

/** The known entry ids of each hive. A user's hive is loaded only while they are logged in, so its ids are retained. */
export class RegistryBaseline {
  private readonly hives = new Map<string, Set<string>>();

  constructor(storedLines: string[] | undefined) {
    if (storedLines) this.hives.set(MACHINE_HIVE, new Set());
    for (const line of storedLines ?? []) {
      const [ids, hive = MACHINE_HIVE] = line.split(' ');
      const knownIds = this.hives.getOrInsert(hive, new Set());
      for (const id of ids!.split(',').filter(Boolean)) knownIds.add(id);
    }
  }

  /** One line per hive: its comma-separated ids, a space, and its name. */
  get serializedLines(): string[] {
    return Array.from(this.hives, ([hive, ids]) => `${[...ids].join()} ${hive}`);
  }

  /** Replaces the ids of `hive` with those of `entries`. Returns undefined if they are unchanged. */
  updateHive(hive: string, entries: LocatedFact[]): { addedEntries: LocatedFact[]; isFirst: boolean } | undefined {
    const knownIds = this.hives.get(hive);
    const currentEntries = new Map(entries.map((entry) => [computeEntryId(entry), entry]));
    const unknownEntries = [...currentEntries].filter(([id]) => !knownIds?.has(id)).map(([, entry]) => entry);
    if (knownIds?.size === currentEntries.size && unknownEntries.length === 0) return undefined;
    this.hives.set(hive, new Set(currentEntries.keys()));
    // A hive keeps the ids of release 263b46a until it is first loaded after the upgrade.
    const addedEntries = unknownEntries.filter((entry) => !knownIds?.has(computeLegacyRegistryId(entry)));
    return { addedEntries, isFirst: !knownIds };
  }
}
