import { loadConfig } from '../../../agent/config/config.ts';
import { ContentStore } from '../../../agent/content/content-store.ts';
import { loadDetectionSettings } from '../../../agent/pipeline/detection-settings.ts';
import { parseAddress, type Address } from '../../../agent/core/ip-address.ts';
import { CaptureReader, isCapture } from '../../../agent/detectors/traffic/packets/capture-reader.ts';
import { PacketReplay } from '../../../agent/replay/packet-replay.ts';
import type { DetectionSettings } from '../../../agent/pipeline/pipeline.ts';
import { openRecording, type RecordingStream } from '../../../agent/replay/recording-stream.ts';
import { readRecording, type RecordingEntry } from '../../../agent/replay/recording.ts';
import { Replay } from '../../../agent/replay/replay.ts';
import { getUnmappedFields } from '../../../agent/replay/sysmon.ts';
import { locateInstance, type Instance } from '../../../instance/paths.ts';
import { describeError, UserError } from '../../../common/errors.ts';
import { isAlert, type Alert, type PicketRecord } from '../../../protocol/events/record.ts';
import { formatInteger, formatCount, escapeControlCharacters } from '../../../common/text.ts';
import { formatLocalTime } from '../../../common/time.ts';
import { formatRecords } from '../../format.ts';
import {
  EXIT_CODE,
  exitWhenOutputFails,
  formatJsonLines,
  writeOutput,
  ProgressLine,
  type CommonOptions,
} from '../../output.ts';
import { describePacket, type PacketEvent } from './packet-scores.ts';
import { readDigestKey, readExceptions } from '../../store-client.ts';
import { withWriter, type Writer } from '../../store-writer.ts';

const MAX_PRINTED_PROBLEMS = 20;

export interface ReplayOptions extends CommonOptions {
  scores?: boolean;
  import?: boolean;
  local?: string[];
}

function addRecordNumber<T extends PicketRecord>(record: T, position: number): T {
  return { ...record, picket: { ...record.picket, record: position } };
}

function parseLocalAddress(text: string): Address {
  const address = parseAddress(text);
  if (address === undefined) throw new UserError(`--local: "${text}" is not an IP address.`);
  return address;
}

/** One replay of any number of files, which share the model state. */
class ReplayRun {
  readonly counts = {
    eventCount: 0,
    packetCount: 0,
    byteCount: 0,
    skippedCount: 0,
    alertCount: 0,
    notificationCount: 0,
    problemCount: 0,
  };
  readonly incidents = new Set<string | undefined>();
  private readonly detectors: Replay | undefined;
  /** Runs without rules, so that rule matches do not influence the anomaly scores. */
  private readonly scorer: Replay | undefined;
  private readonly progress: ProgressLine;
  private readonly localAddresses: Address[];
  private readonly isLearningEnabled: boolean;
  private traffic: PacketReplay | undefined;
  private capture: CaptureReader | undefined;
  /** Output that the next flush stores and prints. */
  private pendingOutput = { stored: [] as PicketRecord[], alerts: [] as Alert[], scores: '' };

  constructor(
    instance: Instance,
    private readonly options: ReplayOptions,
    private readonly writer: Writer | undefined,
    exceptions: Pick<DetectionSettings, 'exceptions' | 'digestKey'>,
  ) {
    const config = loadConfig(instance);
    this.progress = new ProgressLine(!options.json);
    this.localAddresses = (options.local ?? []).map(parseLocalAddress);
    this.isLearningEnabled = config.learning.enabled || Boolean(options.scores);
    if (options.scores) this.scorer = new Replay({}, config.learning);
    if (options.scores && !writer) return;
    const content = new ContentStore(instance.content);
    const settings = loadDetectionSettings(config, content);
    for (const problem of [...content.problems, ...settings.rules.problems]) this.printProblem(problem);
    this.detectors = new Replay({ ...settings, ...exceptions }, config.learning.enabled ? config.learning : undefined);
  }

  async replayFile(path: string): Promise<void> {
    try {
      const bytes = await openRecording(path).catch((error: unknown) => {
        throw new UserError(`Cannot replay ${path}: ${describeError(error)}.`);
      });
      if (isCapture(bytes.start)) await this.replayCapture(path, bytes);
      else for await (const batch of readRecording(path, bytes)) await this.replayBatch(batch);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      this.printProblem(error.message, true);
    }
    this.progress.clear();
  }

  /** Prints the number of table entries and alerts that the traffic limits dropped, if any. */
  reportDrops(): void {
    const { entryCount: droppedEntryCount = 0, alertCount: droppedAlertCount = 0 } =
      this.traffic?.detector.dropCounts ?? {};
    if (droppedEntryCount > 0)
      console.error(`The traffic tables were full, and dropped ${formatInteger(droppedEntryCount)} of their entries.`);
    if (droppedAlertCount > 0)
      console.error(`Dropped ${formatCount(droppedAlertCount, 'traffic alert')} past the limit for a minute.`);
  }

  private async replayCapture(path: string, { chunks }: RecordingStream): Promise<void> {
    const { pipeline } = (this.detectors ?? this.scorer)!;
    const traffic = (this.traffic ??= new PacketReplay(
      pipeline.services,
      this.localAddresses,
      this.isLearningEnabled,
      (trafficAlert) => {
        const alerts = pipeline.run([trafficAlert]).filter(isAlert);
        this.bufferResults(alerts, alerts, this.capture!.packetCount);
      },
    ));
    const capture: CaptureReader = (this.capture = new CaptureReader((packet) => {
      const score = traffic.run(packet);
      if (this.scorer)
        this.pendingOutput.scores += this.formatScoreLine(capture.packetCount, describePacket(packet), score);
    }));
    try {
      for await (const chunk of chunks) {
        capture.push(chunk);
        await this.flush(formatCount(this.counts.packetCount + capture.packetCount, 'packet'));
      }
      capture.end();
    } catch (error) {
      if (error instanceof UserError) throw error;
      this.printProblem(
        `Stopped reading ${path} after ${formatCount(capture.packetCount, 'packet')}: ${describeError(error)}.`,
        true,
      );
    }
    traffic.endFile();
    this.counts.packetCount += capture.packetCount;
    this.counts.byteCount += capture.byteCount;
    await this.flush(formatCount(this.counts.packetCount, 'packet'));
    this.progress.clear();
    for (const type of capture.unknownLinkTypes)
      console.error(
        `Packets of link type ${type} in ${escapeControlCharacters(path)} were counted, and cannot be decoded.`,
      );
  }

  private async replayBatch(batch: RecordingEntry[]): Promise<void> {
    const { counts } = this;
    for (const { event, position, problem } of batch) {
      if (problem) this.printProblem(problem);
      else counts[event ? 'eventCount' : 'skippedCount']++;
      const scoreResult = event && this.scorer?.run(event);
      if (this.scorer && !problem)
        this.pendingOutput.scores += this.formatScoreLine(position, scoreResult?.event, scoreResult?.score ?? 0);
      const result = event && this.detectors?.run(event);
      if (!event || !result?.event) continue;
      const recordedFields = this.writer && event.recorded && getUnmappedFields(event.recorded);
      if (recordedFields) result.event.picket = { ...result.event.picket, recorded: recordedFields };
      this.bufferResults([result.event, ...result.alerts], result.alerts, position);
    }
    await this.flush(formatCount(counts.eventCount, 'event'));
  }

  private bufferResults(records: PicketRecord[], alerts: Alert[], position: number): void {
    this.pendingOutput.alerts.push(...alerts.map((alert) => addRecordNumber(alert, position)));
    if (this.writer) this.pendingOutput.stored.push(...records);
  }

  private async flush(progressText: string): Promise<void> {
    const { counts, options } = this;
    const { stored, alerts, scores } = this.pendingOutput;
    this.pendingOutput = { stored: [], alerts: [], scores: '' };
    counts.alertCount += alerts.length;
    counts.notificationCount += alerts.filter(({ picket }) => picket.notified).length;
    for (const { picket } of alerts) if (picket.notified) this.incidents.add(picket.incident);
    if (stored.length > 0) await this.writer?.call('importRecords', { records: stored });
    const output = options.scores ? scores : options.json ? formatJsonLines(alerts) : formatRecords(alerts);
    if (output) this.progress.clear();
    await writeOutput(output);
    this.progress.showText(`Replaying… ${progressText} so far`);
  }

  private formatScoreLine(position: number, event: PicketRecord | PacketEvent | undefined, score: number): string {
    const anomaly_score = Number(score.toFixed(6));
    if (this.options.json) return formatJsonLines([{ ...event, picket: { record: position, anomaly_score } }]);
    const description = event
      ? `${formatLocalTime(event['@timestamp'])}  ${escapeControlCharacters(event.message)}`
      : 'an event of a kind that Picket does not read';
    return `${String(position).padStart(8)}  ${anomaly_score.toFixed(4)}  ${description}\n`;
  }

  private printProblem(problem: string, ignoresLimit = false): void {
    this.progress.clear();
    if (++this.counts.problemCount <= MAX_PRINTED_PROBLEMS || ignoresLimit)
      console.error(`picket: ${escapeControlCharacters(problem)}`);
  }
}

export async function replayFiles(paths: string[], options: ReplayOptions): Promise<void> {
  exitWhenOutputFails();
  const instance = locateInstance(options);
  const exceptions = { exceptions: await readExceptions(instance), digestKey: readDigestKey(instance) };
  const replayAllFiles = async (writer?: Writer): Promise<ReplayRun> => {
    const run = new ReplayRun(instance, options, writer, exceptions);
    for (const path of paths) await run.replayFile(path);
    run.reportDrops();
    return run;
  };
  const { counts, incidents } = await (options.import ? withWriter(instance, replayAllFiles) : replayAllFiles());
  const { eventCount, packetCount, byteCount, skippedCount, alertCount, notificationCount, problemCount } = counts;
  process.exitCode =
    alertCount > 0 && !options.scores ? EXIT_CODE.findings : problemCount > 0 ? EXIT_CODE.error : EXIT_CODE.success;
  if (problemCount > MAX_PRINTED_PROBLEMS) console.error(`picket: ${formatCount(problemCount, 'problem')} in all.`);
  if (skippedCount > 0)
    console.error(`Skipped ${formatCount(skippedCount, 'event')} with an EventID other than 1, 3 and 11.`);
  if (options.json || options.scores || (eventCount + packetCount === 0 && problemCount > 0)) return;
  const outcome =
    alertCount === 0
      ? 'no alerts'
      : `${formatCount(alertCount, 'alert')}, which would have made ${formatCount(notificationCount, 'notification')} for ${formatCount(incidents.size, 'incident')}`;
  const inputSummaries = [
    ...(eventCount > 0 || packetCount === 0 ? [formatCount(eventCount, 'event')] : []),
    ...(packetCount > 0 ? [`${formatCount(packetCount, 'packet')} (${formatCount(byteCount, 'byte')})`] : []),
  ];
  console.log(
    `${alertCount > 0 ? '\n' : ''}${options.import ? 'Imported' : 'Replayed'} ${inputSummaries.join(' and ')}: ${outcome}.`,
  );
}
