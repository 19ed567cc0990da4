import type { Instance } from '../../instance/paths.ts';
import { describeError } from '../../common/errors.ts';
import { isAlert, type Alert, type PicketRecord } from '../../protocol/events/record.ts';
import type { QuarantineTarget, ResponseReport } from '../../protocol/response.ts';
import { formatInteger } from '../../common/text.ts';
import { getOwnerIdentity } from '../core/authorization.ts';
import { getOwnerKey } from '../core/owner-key.ts';
import type { Config } from '../config/config.ts';
import { runQuarantineWorker } from './quarantine-worker.ts';
import { createFailureAlerts, createResponseEvent } from './response-event.ts';
import { setSpaceReserved } from './space-reserve.ts';

export const MAX_QUEUED_PER_OWNER = 10_000;
/** Each batch takes this many files per owner, so that one user's backlog does not delay another's file. */
const BATCH_SIZE_PER_OWNER = 50;

interface QueuedFile {
  target: QuarantineTarget;
  response: ResponseReport;
}

function createQueuedFile({ file, picket: { incident }, message, user }: Alert): QueuedFile {
  const { path, uid, hash } = file!;
  const { sha256 } = hash!;
  return {
    target: { path, sha256, incident, reason: message },
    response: { action: 'file-quarantined', file: { path, sha256 }, incident, onBehalfOf: { name: user?.name, uid } },
  };
}

/** Responds to alerts according to the `response` settings. Every attempt is recorded, and a failure raises an alert. */
export class AutomaticResponse {
  /** By the owner key of the file's uid. */
  private readonly queues = new Map<string, QueuedFile[]>();
  private readonly suspensions = new Set<Promise<void>>();
  private drainPromise: Promise<void> | undefined;
  private isSpaceReserved: boolean | undefined;

  constructor(
    private readonly instance: Instance,
    private readonly recordEvents: (records: PicketRecord[]) => void,
  ) {}

  /** `records` need not be stored yet. */
  handleRecords(records: PicketRecord[], { quarantine, suspend }: Config['response']): void {
    if (quarantine !== this.isSpaceReserved) setSpaceReserved(this.instance, (this.isSpaceReserved = quarantine));
    const rejectedResponses: ResponseReport[] = [];
    for (const record of quarantine || suspend ? records : []) {
      if (!isAlert(record) || record.picket.exception || record.picket.imported) continue;
      const { picket, file } = record;
      if (suspend && picket.detector === 'ransomware' && picket.severity === 'critical') {
        const suspension: Promise<void> = this.suspendProcess(record).finally(() =>
          this.suspensions.delete(suspension),
        );
        this.suspensions.add(suspension);
      }
      if (!quarantine || picket.verdict !== 'malicious' || !file?.hash) continue;
      const [queue, queuedFile] = [this.queues.getOrInsert(getOwnerKey(file.uid), []), createQueuedFile(record)];
      if (queue.length < MAX_QUEUED_PER_OWNER) queue.push(queuedFile);
      else
        rejectedResponses.push({
          ...queuedFile.response,
          error: `${formatInteger(queue.length)} files were already queued`,
        });
    }
    if (this.queues.size > 0) this.drainPromise ??= this.drainQueues();
    this.recordResponses(rejectedResponses);
  }

  /** Waits for the actions in progress, and records the files still queued as failures. */
  async stop(): Promise<void> {
    const pendingFiles = [...this.queues.values()].flat();
    this.queues.clear();
    await Promise.all([this.drainPromise, ...this.suspensions]);
    this.recordResponses(pendingFiles.map(({ response }) => ({ ...response, error: 'Picket was stopped first' })));
  }

  private async suspendProcess({ process: offendingProcess, picket: { incident }, user, file }: Alert): Promise<void> {
    let response: ResponseReport = { action: 'process-suspended', file: file && { path: file.path } };
    try {
      if (!offendingProcess) throw new Error(`File sensor did not identify the process that wrote ${file?.path}`);
      const { controlProcess } = await import('./actions/control-process.ts');
      response = await controlProcess('suspend', offendingProcess.entity_id, incident, {
        instance: this.instance,
        automatic: true,
      });
    } catch (error) {
      response.error = describeError(error);
    }
    this.recordResponses([{ ...response, incident, onBehalfOf: { name: user?.name, uid: file?.uid } }]);
  }

  private async drainQueues(): Promise<void> {
    while (this.queues.size > 0) {
      const batch = [...this.queues.values()].flatMap((queue) => queue.splice(0, BATCH_SIZE_PER_OWNER));
      for (const [owner, queue] of this.queues) if (queue.length === 0) this.queues.delete(owner);
      const results = await runQuarantineWorker(
        this.instance,
        batch.map(({ target }) => target),
      );
      const selectResponses = (...statuses: string[]): ResponseReport[] =>
        results.flatMap(({ status, error }, index) =>
          statuses.includes(status) ? [{ ...batch[index]!.response, error }] : [],
        );
      // A file that no longer exists needs no action from the user.
      this.recordResponses(selectResponses('quarantined', 'failed', 'missing'), selectResponses('failed'));
    }
    this.drainPromise = undefined;
    // Recreates the reserve file if it was consumed.
    setSpaceReserved(this.instance, this.isSpaceReserved === true);
  }

  private recordResponses(responses: ResponseReport[], failures = responses.filter(({ error }) => error)): void {
    if (responses.length === 0) return;
    const caller = getOwnerIdentity();
    const createEvent = (response: ResponseReport): PicketRecord =>
      createResponseEvent({ ...response, automatic: true }, caller);
    this.recordEvents([...responses.map(createEvent), ...createFailureAlerts(failures.map(createEvent))]);
  }
}
