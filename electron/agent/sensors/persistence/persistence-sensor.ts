import { getPlatform } from '../../../../native/platform.ts';
import type { Registry } from '../../../../native/platform-types.ts';
import type { SensorStatus } from '../../../protocol/status.ts';
import { createEvent } from '../../../protocol/events/event-types.ts';
import { createPersistenceEntry, type LocatedFact } from '../../../protocol/events/persistence.ts';
import type { PicketRecord } from '../../../protocol/events/record.ts';
import { SECOND_MS } from '../../../common/time.ts';
import { getSuspicionReason } from '../../detectors/persistence.ts';
import type { StateStore } from '../../store/state-store.ts';
import { Poller } from '../poller.ts';
import type { EventSink } from '../../core/event-sink.ts';
import { getSensorState, type Sensor } from '../sensor.ts';
import { MACHINE_HIVE, RegistryBaseline } from './registry-baseline.ts';
import { readMachineEntries, readServiceEntries, readUserEntries } from './registry-entries.ts';

const POLL_INTERVAL_MS = 2 * SECOND_MS;
/** There are hundreds of services, so they are read at every fifth poll. */
const POLLS_PER_SERVICE_READ = 5;

function createRegistryEvent(fact: LocatedFact, isPreexisting: boolean): PicketRecord {
  return createEvent(isPreexisting ? 'registry.found' : 'registry.modified', {
    '@timestamp': new Date().toISOString(),
    message: `${fact.location.split('\\').at(-1)} ${isPreexisting ? 'is' : 'was'} set to start by itself`,
    registry: { path: fact.location },
    picket: { persistence: { kind: fact.kind, entries: [createPersistenceEntry(fact)] } },
  });
}

/** Polls the Windows registry. The file sensor monitors persistence files, and this sensor's status covers both. */
export class PersistenceSensor implements Sensor {
  private readonly poller: Poller | undefined;
  /** Kept in memory, so that a change is reported only once even while a full disk delays the write. */
  private readonly baseline: RegistryBaseline;
  private serviceEntries: LocatedFact[] = [];

  constructor(
    private readonly getFileSensorStatus: () => SensorStatus,
    private readonly state: StateStore,
    private readonly eventSink: EventSink,
    registry = getPlatform().registry,
  ) {
    this.baseline = new RegistryBaseline(state.get('registry'));
    if (registry)
      this.poller = new Poller(
        () => this.readRegistry(registry),
        () => eventSink.notifyStatusChange(),
      );
  }

  get heartbeatCount(): number | undefined {
    return this.poller?.heartbeatCount;
  }

  getStatus(): SensorStatus {
    const { backend, state } = this.getFileSensorStatus();
    const problems = this.poller?.failure
      ? [`The registry cannot be read: ${this.poller.failure}. Picket keeps trying.`]
      : [];
    const isReady = state !== 'starting' && (this.poller?.isReady ?? true);
    const limits = this.poller
      ? [
          {
            text: "It does not know which program changed the registry. It sees scheduled tasks and other users' entries only as an administrator.",
          },
        ]
      : process.geteuid?.() === 0
        ? []
        : [
            {
              text: "It cannot read sudoers, users' cron tables or other users' start-up files.",
              fix: 'Run the agent as root.',
            },
          ];
    return {
      name: 'persistence',
      backend: this.poller ? `${backend}, registry` : backend,
      state: problems.length > 0 ? 'failed' : getSensorState(isReady, problems),
      lost: 0,
      summary: 'Watching what starts by itself and who may log in',
      problems,
      limits,
    };
  }

  async stop(): Promise<void> {
    await this.poller?.stop();
  }

  private readRegistry(registry: Registry): number {
    const { baseline } = this;
    if (this.poller!.heartbeatCount % POLLS_PER_SERVICE_READ === 0) this.serviceEntries = readServiceEntries(registry);
    const hives = new Map([
      [MACHINE_HIVE, [...readMachineEntries(registry), ...this.serviceEntries]],
      ...readUserEntries(registry),
    ]);
    const changes = [...hives].flatMap(([hive, entries]) => baseline.updateHive(hive, entries) ?? []);
    const events = changes.flatMap(({ addedEntries, isFirst }) =>
      addedEntries
        .filter((entry) => !isFirst || getSuspicionReason(entry))
        .map((entry) => createRegistryEvent(entry, isFirst)),
    );
    if (changes.length > 0)
      this.eventSink.recordEvents(events, () => this.state.set('registry', baseline.serializedLines));
    return POLL_INTERVAL_MS;
  }
}
