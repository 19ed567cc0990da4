import type { SensorStatus } from '../../../protocol/status.ts';
import { SECOND_MS } from '../../../common/time.ts';
import { createGapEvent } from '../../core/health-records.ts';
import type { StateStore } from '../../store/state-store.ts';
import { Poller } from '../poller.ts';
import type { ProcessContext } from '../process/process-context.ts';
import type { EventSink } from '../../core/event-sink.ts';
import { getSensorState, type Sensor } from '../sensor.ts';
import { AuthenticationParser } from './auth-messages.ts';
import { openLog, type LogReader } from './log-readers.ts';

const NO_LOG_LIMITATION = {
  text: "It cannot read the system's log, so it sees no logins and no use of sudo.",
  fix: 'Run the agent as root or as a member of the adm or systemd-journal group, or name the log in logins.file.',
};
const FILE_LIMITATION = { text: 'It believes the log, to which any local user can add lines.' };
const JOURNAL_LIMITATION = {
  text: 'It ignores an SSH server that does not run as root. Any local user can forge log entries of sudo, su and screen lockers.',
};

/** Reports logins, failed logins, su and sudo, including those logged while Picket was stopped. */
export class LoginSensor implements Sensor {
  private readonly poller = new Poller(
    () => this.pollLog(),
    () => this.eventSink.notifyStatusChange(),
  );
  private reader: LogReader | undefined;
  private position: string | undefined;
  private hasPolled = false;
  private isStopped = false;
  private lostCount = 0;
  private readonly parser = new AuthenticationParser();

  constructor(
    private readonly file: string | undefined,
    private readonly context: ProcessContext,
    private readonly state: StateStore,
    private readonly eventSink: EventSink,
  ) {
    this.position = state.get('loginPosition');
  }

  get heartbeatCount(): number {
    return this.poller.heartbeatCount;
  }

  getStatus(): SensorStatus {
    const { failure, isReady } = this.poller;
    const problems = failure
      ? [`${this.file ?? "The system's log"} cannot be read: ${failure}. Picket keeps trying.`]
      : [];
    const baseStatus = { name: 'logins', backend: this.reader?.backend ?? 'none', lost: this.lostCount, problems };
    if (isReady && !failure && !this.reader)
      return { ...baseStatus, state: 'unavailable', summary: 'No log to read', limits: [NO_LOG_LIMITATION] };
    const limits = [this.reader?.backend === 'journald' ? JOURNAL_LIMITATION : FILE_LIMITATION];
    return {
      ...baseStatus,
      state: getSensorState(isReady || failure !== undefined, problems),
      summary: 'Watching logins, su and sudo',
      limits,
    };
  }

  async stop(): Promise<void> {
    // The reader is closed first, because a read that hangs would keep its child process alive.
    this.isStopped = true;
    this.reader?.close();
    await this.poller.stop();
  }

  private async pollLog(): Promise<number> {
    if (this.isStopped) return 5 * SECOND_MS;
    // A log file that appears after the first poll is new, so it is read from its beginning.
    const reader = this.reader ?? openLog(this.file, this.position, this.hasPolled, () => this.poller.scheduleRun());
    this.hasPolled = true;
    if (!reader) return 5 * SECOND_MS;
    if (!this.reader) queueMicrotask(() => this.eventSink.notifyStatusChange());
    this.reader = reader;
    const { entries, position = this.position } = await reader.read().catch((error: unknown) => {
      reader.close();
      this.reader = undefined;
      throw error;
    });

    const { processTable, refreshProcesses } = this.context;
    if (entries.length > 0) refreshProcesses();
    const entriesInScope = entries.filter(
      ({ pid }) => processTable.rootPid === undefined || (pid !== undefined && processTable.getActor(pid)),
    );
    const { events, lostCount } = this.parser.parseEntries(entriesInScope);
    this.lostCount += lostCount;
    if (lostCount > 0) events.push(createGapEvent('repetitions of authentication messages', lostCount));
    if (position !== this.position)
      this.eventSink.recordEvents(events, () => this.state.set('loginPosition', position));
    this.position = position;
    return entries.length > 0 ? 50 : reader.intervalMs;
  }
}
