import type { Instance } from '../../instance/paths.ts';
import type { IncidentService } from '../history/incident-service.ts';
import type { QueryService } from '../history/query-service.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import type { Database } from '../store/database.ts';
import type { Maintenance } from '../store/maintenance.ts';
import type { RecordReader } from '../store/record-reader.ts';
import type { RecordWriter } from '../store/record-writer.ts';
import type { ConfigReloader } from './config-reloader.ts';
import type { ContentManager } from './content-manager.ts';
import type { OutboundServices } from './outbound-services.ts';
import type { PauseController } from './pause-controller.ts';
import type { ResourceMeter } from './resource-meter.ts';
import type { SensorManager } from './sensor-manager.ts';

/** What the status and the RPC handlers read from a running agent. */
export interface AgentComponents {
  readonly instance: Instance;
  readonly startTimestamp: string;
  readonly database: Database;
  readonly recordWriter: RecordWriter;
  readonly recordReader: RecordReader;
  readonly maintenance: Maintenance;
  readonly pipeline: Pipeline;
  readonly queryService: QueryService;
  readonly incidentService: IncidentService;
  readonly configReloader: ConfigReloader;
  readonly contentManager: ContentManager;
  readonly pauseController: PauseController;
  readonly outboundServices: OutboundServices;
  readonly resourceMeter: ResourceMeter;
  /** Undefined during a pause. */
  readonly sensorManager: SensorManager | undefined;
}
