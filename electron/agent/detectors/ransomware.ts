// Detects documents being replaced by high-entropy data, and changes to decoys.
import { BoundedMap } from '../../common/bounded-map.ts';
import { FILE_STATE_TYPES } from '../../protocol/events/event-types.ts';
import type { Alert, PicketRecord } from '../../protocol/events/record.ts';
import type { Severity } from '../../protocol/events/severity.ts';
import { formatInteger } from '../../common/text.ts';
import { MINUTE_MS } from '../../common/time.ts';
import { hasLegacyContentChange, isLegacyDecoyAlert } from '../core/legacy-sentences.ts';
import { CORRELATION_WINDOW_MS, createHostKey, type CorrelationKey } from './correlation-key.ts';
import type { DetectorDefinition } from './detector.ts';
import { normalizeCommand, replaceIdsOutsideUrls } from './normalize-ids.ts';
import { WEIGHTS } from './weights.ts';
import { describeActor, createAlert } from './create-alert.ts';

const ENCRYPTED_FILE_THRESHOLD = 6;
const WINDOW_MS = 10 * MINUTE_MS;
const REPEAT_INTERVAL_MS = MINUTE_MS;
/** An encrypted copy is its original's size, plus at most a header, a key and padding. */
const MAX_GROWTH_BYTES = 4096;
const COPY_WINDOW_MS = MINUTE_MS;
const MAX_TRACKED_KEYS = 1024;
const MAX_UNPAIRED_FILES = 256;
const DOCUMENT_NAME =
  /^.+?\.(docx?|xlsx?|pptx?|od[tsp]|pdf|rtf|txt|md|csv|tsv|tex|html?|xml|json|sql|eml|jpe?g|png|gif|bmp|tiff?|heic|svg|psd|dwg|mp3|wav|pages|numbers)(?=$|[._-])/i;
/** Output of interactive encryption or compression tools, and incomplete downloads. */
const BENIGN_SUFFIX = /\.(gpg|pgp|br|part|partial|crdownload|!ut)$/i;

interface UnpairedFile {
  time: number;
  size: number;
  name: string;
  hasHighEntropy: boolean;
}

function splitPath(path: string): [directory: string, name: string] {
  const separatorIndex = Math.max(path.lastIndexOf('/'), path.lastIndexOf('\\'));
  return [path.slice(0, separatorIndex), path.slice(separatorIndex + 1)];
}

function createRansomwareAlert(
  event: PicketRecord,
  { severity, decoy }: { severity: Severity; decoy: boolean },
  message: string,
  reasons: string[],
): Alert {
  const advice =
    severity === 'low'
      ? 'If you deleted it, there is nothing to do. Picket puts it back at its next start.'
      : 'Unless you are doing this yourself, end the program or turn the computer off now, unplug any backup disk, and tell your IT team.';
  const alert = createAlert(event, message, {
    detector: 'ransomware',
    severity,
    decoy,
    evidence: WEIGHTS.weakSignal,
    reasons: [...reasons, ...describeActor(event)],
    advice,
  });
  return { ...alert, threat: { technique: { id: 'T1486' } } };
}

/** The documents that one writer has encrypted since it was last idle for `WINDOW_MS`. */
interface Attack {
  documentCount: number;
  lastEncryptionTime: number;
  /** `documentCount`, and the time, at its last alert. */
  reportedCount: number;
  reportedTime: number;
}

/** It counts by file owner, since a script may start a new process for each file and the writer is not always known. */
export class RansomwareDetector {
  decoys: ReadonlySet<string> = new Set();
  /** By owner: the encryption time of each document, until `ENCRYPTED_FILE_THRESHOLD` is reached. */
  private readonly encryptionTimesByOwner = new BoundedMap<string | undefined, Map<string, number>>(MAX_TRACKED_KEYS);
  /** By directory: deleted documents and new high-entropy files that may later be paired as original and copy. */
  private readonly unpairedFiles = new BoundedMap<string, UnpairedFile[]>(MAX_TRACKED_KEYS);
  private readonly attacks = new BoundedMap<string, Attack>(MAX_TRACKED_KEYS);

  /** `hasOpenIncident` returns whether the owner of the event's file has an open ransomware incident. */
  constructor(private readonly hasOpenIncident: (event: PicketRecord) => boolean) {}

  readonly detectAlerts = (event: PicketRecord): Alert[] => {
    if (event.file?.type !== 'file') return [];
    const time = Date.parse(event['@timestamp']);
    const decoyAlert = this.detectDecoyChange(event);
    const encryptedPath = this.findEncryptedDocument(event, time);
    if (decoyAlert || encryptedPath === undefined) return decoyAlert ? [decoyAlert] : [];

    const encryptionTimes = this.encryptionTimesByOwner.get(event.file.uid) ?? new Map<string, number>();
    this.encryptionTimesByOwner.set(event.file.uid, encryptionTimes);
    for (const [path, encryptionTime] of encryptionTimes)
      if (Math.abs(time - encryptionTime) > WINDOW_MS) encryptionTimes.delete(path);
    if (encryptionTimes.set(encryptedPath, time).size < ENCRYPTED_FILE_THRESHOLD) return [];
    const names = Array.from(encryptionTimes.keys(), (path) => splitPath(path)[1]);
    encryptionTimes.clear();

    const attack = this.extendAttack(event, time);
    const { documentCount, reportedCount, reportedTime } = attack;
    // While the incident is open, the next alert requires a doubled count or a delay of `REPEAT_INTERVAL_MS`.
    const isRecent = documentCount < 2 * reportedCount && Math.abs(time - reportedTime) < REPEAT_INTERVAL_MS;
    if (isRecent && this.hasOpenIncident(event)) return [];
    Object.assign(attack, { reportedCount: documentCount, reportedTime: time });
    return [
      createRansomwareAlert(
        event,
        { severity: 'critical', decoy: false },
        `Documents are being encrypted${event.process ? ` by ${event.process.name}` : ''}`,
        [
          `${formatInteger(documentCount)} documents were replaced by data that looks random and is in no known format, as ransomware does.`,
          `The ${reportedCount > 0 ? 'latest' : 'first'} were ${names.join(', ')}.`,
        ],
      ),
    ];
  };

  private extendAttack({ file, process }: PicketRecord, time: number): Attack {
    // A shell loop starts a process for each file, so its writers share a parent and not a pid.
    const key = `${file!.uid} ${process?.executable} ${process?.parent?.entity_id}`;
    const previousAttack = this.attacks.get(key);
    const attack =
      previousAttack && Math.abs(time - previousAttack.lastEncryptionTime) <= WINDOW_MS
        ? previousAttack
        : { documentCount: 0, lastEncryptionTime: time, reportedCount: 0, reportedTime: time };
    attack.documentCount += ENCRYPTED_FILE_THRESHOLD;
    attack.lastEncryptionTime = time;
    this.attacks.set(key, attack);
    return attack;
  }

  private detectDecoyChange(event: PicketRecord): Alert | undefined {
    const {
      file,
      picket,
      event: { action },
    } = event;
    const isRewritten =
      action === 'modified' && (picket?.change_codes?.includes('content') ?? hasLegacyContentChange(picket?.changes));
    if (
      !this.decoys.has(picket?.previous_path ?? file!.path) ||
      !(isRewritten || action === 'renamed' || action === 'deleted')
    )
      return undefined;
    const severity = picket?.scrambled ? 'critical' : action === 'deleted' ? 'low' : 'high';
    return createRansomwareAlert(event, { severity, decoy: true }, `A decoy document was ${action}: ${file!.name}`, [
      'Picket put it there as bait. No person or honest program has a reason to change it.',
    ]);
  }

  /** Returns the path of the document that this event shows to be encrypted, if any. */
  private findEncryptedDocument({ event: { action }, file, picket }: PicketRecord, time: number): string | undefined {
    const { path, name, size = 0 } = file!;
    const hasHighEntropy = action !== 'deleted' && picket?.scrambled === true && !BENIGN_SUFFIX.test(name);
    const [directory, previousName] = splitPath(picket?.previous_path ?? path);
    const documentName = DOCUMENT_NAME.exec(previousName)?.[0];
    // Rewriting a file that already had high entropy, such as an encrypted store, does not count.
    if (hasHighEntropy && action !== 'created')
      return documentName && !picket.was_scrambled ? `${directory}/${documentName}` : undefined;
    if (!hasHighEntropy && !(action === 'deleted' && documentName && !picket?.was_scrambled)) return undefined;

    const currentFile = { time, size, name, hasHighEntropy };
    const candidates = (this.unpairedFiles.get(directory) ?? []).filter(
      (candidate) => Math.abs(time - candidate.time) <= COPY_WINDOW_MS,
    );
    const pairedFile = candidates.find((candidate) => {
      const [original, copy] = hasHighEntropy ? [candidate, currentFile] : [currentFile, candidate];
      const hasMatchingSize = copy.size >= original.size && copy.size <= original.size + MAX_GROWTH_BYTES;
      return (
        candidate.hasHighEntropy !== hasHighEntropy &&
        (DOCUMENT_NAME.test(copy.name) ? copy.name.startsWith(original.name) : hasMatchingSize)
      );
    });
    // The oldest are kept, because a program that deletes only at the end does so in the order that it wrote.
    this.unpairedFiles.set(
      directory,
      pairedFile
        ? candidates.filter((candidate) => candidate !== pairedFile)
        : [...candidates, currentFile].slice(0, MAX_UNPAIRED_FILES),
    );
    return pairedFile && `${directory}/${hasHighEntropy ? pairedFile.name : name}`;
  }
}

function createOwnerKey(record: PicketRecord): CorrelationKey {
  return createHostKey(record, `ransomware ${record.file?.uid}`, CORRELATION_WINDOW_MS);
}

export const ransomwareDetector: DetectorDefinition = {
  id: 'ransomware',
  eventTypes: FILE_STATE_TYPES,
  create({ incidents }) {
    // Never replaced: a change of settings or packs must not reset its counts.
    const detector = new RansomwareDetector((event) => incidents.hasOpenIncident(createOwnerKey(event).key));
    let isEnabled = false;
    return {
      configure({ ransomware }) {
        if (!ransomware) return;
        isEnabled = ransomware.enabled;
        detector.decoys = new Set(ransomware.decoys);
      },
      detect: (event) => (isEnabled ? detector.detectAlerts(event) : []),
    };
  },
  getExceptionKey: ({ event, file, process, picket, message }, defaultKey) => ({
    ...defaultKey,
    rule: (picket.decoy ?? isLegacyDecoyAlert(message)) ? `decoy-${event.action}` : undefined,
    parent: replaceIdsOutsideUrls(process?.parent?.executable ?? process?.parent?.name),
    command: normalizeCommand(process?.command_line),
    file: replaceIdsOutsideUrls(file && splitPath(file.path)[0]),
  }),
  getCorrelationKeys: (alert, { subject }) => ({ subject: [...subject, createOwnerKey(alert)] }),
};
