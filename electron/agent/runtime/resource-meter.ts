import type { ResourceUsage } from '../../protocol/status.ts';
import { SECOND_MS } from '../../common/time.ts';
import type { EventSink } from '../core/event-sink.ts';

/** Measures the agent's resource usage since it started. */
export class ResourceMeter {
  private readonly usageBySensor = new Map<string, ResourceUsage['sensors'][string]>();

  /** Wraps `eventSink` to attribute the time spent on detection and storage to `sensorName`. */
  createMeteredSink(sensorName: string, eventSink: EventSink): EventSink {
    const usage = this.usageBySensor.get(sensorName) ?? { events: 0, seconds: 0 };
    this.usageBySensor.set(sensorName, usage);
    return {
      recordEvents(events, onTransaction) {
        const startTime = performance.now();
        eventSink.recordEvents(events, onTransaction);
        usage.events += events.length;
        usage.seconds += (performance.now() - startTime) / SECOND_MS;
      },
      notifyStatusChange: () => eventSink.notifyStatusChange(),
    };
  }

  getUsage(historyBytes: number): ResourceUsage {
    const { user, system } = process.cpuUsage();
    return {
      seconds: process.uptime(),
      processorSeconds: (user + system) / 1e6,
      memoryBytes: process.memoryUsage.rss(),
      historyBytes,
      sensors: Object.fromEntries(this.usageBySensor),
    };
  }
}
