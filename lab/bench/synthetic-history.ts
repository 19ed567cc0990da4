// A history of any length, from OTRF's Windows events.
import { Pipeline } from '../../electron/agent/pipeline/pipeline.ts';
import { lockInstance } from '../../electron/agent/store/instance-lock.ts';
import { RecordWriter } from '../../electron/agent/store/record-writer.ts';
import { openForWriting } from '../../electron/agent/store/open-for-writing.ts';
import { Maintenance } from '../../electron/agent/store/maintenance.ts';
import type { Instance } from '../../electron/instance/paths.ts';
import { createSeededRandom } from '../../electron/ml/random.ts';
import { isAlert, type PicketRecord } from '../../electron/protocol/events/record.ts';
import { DAY_MS } from '../../electron/common/time.ts';
import { getBuiltInRules } from '../../electron/agent/detectors/sigma/built-in-rules.ts';
import { linkRules } from '../../electron/agent/detectors/sigma/linking.ts';
import { OTRF_WINDOWS, readEvents } from '../recordings.ts';

export const HISTORY_SPAN_MS = 80 * DAY_MS;
const BATCH_SIZE = 2000;

/**
 * Cycles through the recordings indefinitely. To avoid unrealistic repetition, each cycle has new process ids, each
 * file has a new hash, and 20% of the paths and command lines get a random suffix.
 */
export function* generateRecords(getTime: (index: number) => number): Generator<PicketRecord, never> {
  const pipeline = new Pipeline('bench');
  pipeline.applySettings({ rules: linkRules(getBuiltInRules(), {}) });
  const templateRecords = pipeline.run(readEvents(OTRF_WINDOWS).map(({ event }) => event));
  const random = createSeededRandom(Math.floor(getTime(0) / 1000));
  const createRandomWord = (radix: number): string =>
    Math.floor((1 + random()) * radix ** 8)
      .toString(radix)
      .slice(1);
  const varyText = (text: string | undefined): string | undefined =>
    text && (random() < 0.2 ? `${text}.${createRandomWord(36)}` : text);
  for (let index = 0; ;) {
    const ids = new Map<string, { pid: number; entity_id: string }>();
    const reassignProcessIds = <T extends { entity_id: string }>(process: T): T => {
      const pid = Math.floor(random() * 4e6);
      if (!ids.has(process.entity_id)) ids.set(process.entity_id, { pid, entity_id: `${pid}-${getTime(index)}` });
      return { ...process, ...ids.get(process.entity_id) };
    };
    const roundPrefix = createRandomWord(16).slice(0, 4);
    for (const record of templateRecords) {
      const { event, process, file, picket } = record;
      yield {
        ...record,
        '@timestamp': new Date(getTime(index++)).toISOString(),
        event: { ...event },
        process: process && {
          ...reassignProcessIds(process),
          command_line: varyText(process.command_line),
          parent: process.parent && reassignProcessIds(process.parent),
        },
        file: file && {
          ...file,
          path: varyText(file.path)!,
          hash: { sha256: Array.from({ length: 8 }, () => createRandomWord(16)).join('') },
        },
        picket: picket && {
          ...picket,
          incident: picket.incident && roundPrefix + picket.incident.slice(4),
          quiet: isAlert(record) || undefined,
        },
      };
    }
  }
}

export function takeItems<T>(source: Iterator<T, never>, count: number): T[] {
  return Array.from({ length: count }, () => source.next().value);
}

export async function fillHistory(instance: Instance, count: number): Promise<void> {
  const startTime = Date.now() - HISTORY_SPAN_MS;
  const records = generateRecords((index) => startTime + Math.floor((index * HISTORY_SPAN_MS) / count));
  const unlock = lockInstance(instance);
  const database = openForWriting(instance.database, (openedDatabase) => openedDatabase);
  const writer = new RecordWriter(database);
  const maintenance = new Maintenance(database, writer);
  while (writer.sequence < count) {
    writer.commit(takeItems(records, Math.min(BATCH_SIZE, count - writer.sequence)));
    await maintenance.runPendingTasks();
  }
  await maintenance.stop();
  writer.close();
  database.close();
  unlock();
}
