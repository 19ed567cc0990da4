import { describeError } from '../../common/errors.ts';
import { formatInteger, formatCount, truncateText } from '../../common/text.ts';
import { detectContainer, detectOverlayPayload, EDGE_BYTES } from './containers.ts';
import {
  createPayloadGap,
  skipContainer,
  createIncompleteAnalysis,
  WEIGHT,
  sumWeights,
  type FileAnalysis,
  type IncompleteReason,
} from './file-analysis.ts';
import { HEAD_BYTES } from '../core/file-access.ts';
import { detectFormat } from './format.ts';
import { HashingBuffer, type FileContent } from './hashing-buffer.ts';
import { ARCHIVE_LIMITS, MAX_ANALYZED_BYTES, formatSize, TimeBudgetError } from './limits.ts';
import { getMasqueradingSignals } from './masquerading.ts';
import { stripTrailer, iterateZipEntries, type ZipEntry } from './zip-entries.ts';

/** Deflate reaches about 1,030 to 1. Only overlapping or nested files go further. */
const BOMB_RATIO = 250;

type ArchiveMember = NonNullable<FileAnalysis['members']>[number];
type AnalyzeCallback = (content: FileContent, name: string) => Promise<FileAnalysis>;

/** Traverses one archive and its nested archives under shared limits. */
export class ArchiveTraversal {
  private depth = 0;
  private fileCount = 0;
  private compressedBytes = 0;
  private decompressedBytes = 0;
  /** Bytes decompressed only to detect containers. They count towards no other limit. */
  private sniffedBytes = 0;
  private readonly buffersByDepth: Buffer[] = [];

  /** `onProgress` is called for each entry and each decompressed chunk. */
  constructor(
    private readonly analyzeContent: AnalyzeCallback,
    private readonly scansAllFiles: boolean,
    private readonly onProgress: () => void,
  ) {}

  async analyzeArchive({ bytes, size }: FileContent): Promise<FileAnalysis> {
    const createSkipReason = (reason: string): IncompleteReason => ({ verdict: 'skipped', reason });

    if (this.depth === ARCHIVE_LIMITS.maxDepth)
      return { signs: [], gap: createSkipReason(`Archives are opened only ${ARCHIVE_LIMITS.maxDepth} deep.`) };
    let members: ArchiveMember[] = [];
    let gap: IncompleteReason | undefined;
    let entryCount = 0;
    let unexaminedMembers: FileAnalysis['unexaminedMembers'];
    this.depth++;
    try {
      for await (const entry of iterateZipEntries(bytes)) {
        const exceededLimit = this.findExceededLimit();
        const name = entry.name.length > 200 ? `…${entry.name.slice(-200)}` : entry.name;
        if (exceededLimit)
          gap = createSkipReason(
            `It holds more than ${exceededLimit}, and the rest, from ${name} on, was not examined.`,
          );
        if (exceededLimit) break;
        const analysis = await this.analyzeEntry(entry);
        entryCount++;
        if (analysis) unexaminedMembers = addUnexaminedMember(unexaminedMembers, { name, examination: analysis });
        if (analysis && computeMaxWeight({ name, examination: analysis }) > 0)
          members = selectTopMembers([...members, { name, examination: analysis }]);
      }
      gap ??= createPayloadGap(detectOverlayPayload(bytes.subarray(stripTrailer(bytes).length)));
    } catch (error) {
      if (error instanceof TimeBudgetError) throw error;
      const reason = `This archive is damaged or unfinished: ${truncateText(describeError(error), 100)}`;
      const tooLargeReason = `Its index lies beyond the first ${formatSize(MAX_ANALYZED_BYTES)}, so it was not opened.`;
      gap = bytes.length < size ? createSkipReason(tooLargeReason) : { verdict: 'error', cutShort: true, reason };
    }
    const isBomb =
      --this.depth === 0 && this.decompressedBytes > Math.max(ARCHIVE_LIMITS.maxDecompressedBytes, BOMB_RATIO * size);
    const bombReason = `It unpacks to over ${BOMB_RATIO} times its size, as an archive does that is made to choke scanners.`;
    const signal = isBomb
      ? { weight: WEIGHT.strong, reason: bombReason }
      : { weight: WEIGHT.none, reason: `It is an archive of ${formatCount(entryCount, 'file')}.` };
    return { signs: [signal], members, gap, unexaminedMembers };
  }

  private findExceededLimit(): string | undefined {
    if (++this.fileCount > ARCHIVE_LIMITS.maxFileCount) return `${formatInteger(ARCHIVE_LIMITS.maxFileCount)} files`;
    return Math.max(this.compressedBytes, this.decompressedBytes) > ARCHIVE_LIMITS.maxDecompressedBytes
      ? `${formatSize(ARCHIVE_LIMITS.maxDecompressedBytes)} once unpacked`
      : undefined;
  }

  /** Returns undefined for an entry that no analysis applies to. */
  private async analyzeEntry(entry: ZipEntry): Promise<FileAnalysis | undefined> {
    const createUnreadableResult = (cause: string): FileAnalysis => ({
      signs: [],
      gap: { verdict: 'skipped', reason: `It cannot be unpacked: ${cause}.` },
    });
    this.onProgress();
    if (entry.unreadableReason) return createUnreadableResult(entry.unreadableReason);
    // Compressed bytes are limited too: entries can overlap, and long input can inflate to no output.
    this.compressedBytes += entry.packedSize;
    const hashingBuffer = new HashingBuffer(this.buffersByDepth[this.depth]);
    let size: number | undefined;
    try {
      const chunks = entry.readChunks();
      for await (const chunk of chunks) {
        const wasSniffed = hashingBuffer.receivedBytes >= HEAD_BYTES;
        hashingBuffer.add(chunk);
        this.buffersByDepth[this.depth] = hashingBuffer.buffer;
        this.decompressedBytes += chunk.length;
        this.onProgress();
        if (
          !wasSniffed &&
          hashingBuffer.receivedBytes >= HEAD_BYTES &&
          !this.shouldAnalyze(hashingBuffer.bytes, entry.name)
        )
          return await this.sniffContainer(hashingBuffer.bytes, chunks);
        if (hashingBuffer.receivedBytes > MAX_ANALYZED_BYTES) size = Math.max(entry.size, hashingBuffer.receivedBytes);
        if (size !== undefined) break;
      }
    } catch (error) {
      if (error instanceof TimeBudgetError) throw error;
      return createUnreadableResult(truncateText(describeError(error), 100));
    }
    const content = hashingBuffer.toContent(size);
    return this.shouldAnalyze(content.bytes, entry.name)
      ? this.analyzeContent(content, entry.name)
      : this.sniffContainer(content.bytes, []);
  }

  /** Reads a non-executable entry to its end, where disk images have their signature. `firstChunk` is already read. */
  private async sniffContainer(
    firstChunk: Buffer,
    remainingChunks: AsyncIterable<Buffer> | Buffer[],
  ): Promise<FileAnalysis | undefined> {
    let head = firstChunk.subarray(0, EDGE_BYTES);
    const tailChunks = [firstChunk];
    let tailBytes = firstChunk.length;
    let isOverLimit = false;
    for await (const chunk of remainingChunks) {
      this.onProgress();
      if (head.length < EDGE_BYTES) head = Buffer.concat([head, chunk.subarray(0, EDGE_BYTES)]);
      tailChunks.push(chunk);
      tailBytes += chunk.length;
      while (tailBytes - tailChunks[0]!.length >= EDGE_BYTES) tailBytes -= tailChunks.shift()!.length;
      isOverLimit = (this.sniffedBytes += chunk.length) > ARCHIVE_LIMITS.maxDecompressedBytes;
      if (isOverLimit) break;
    }
    const container = detectContainer(head, Buffer.concat(tailChunks).subarray(-EDGE_BYTES));
    if (container) return skipContainer(container);
    const reason = `The archive holds more than ${formatSize(ARCHIVE_LIMITS.maxDecompressedBytes)} once unpacked.`;
    return isOverLimit ? createIncompleteAnalysis('skipped', reason) : undefined;
  }

  private shouldAnalyze(firstChunk: Buffer, name: string): boolean {
    return this.scansAllFiles || detectFormat(firstChunk.subarray(0, HEAD_BYTES), name) !== undefined;
  }
}

/** Adds the member if its analysis is incomplete, and likewise its nested members. */
function addUnexaminedMember(
  previousMembers: FileAnalysis['unexaminedMembers'],
  { name, examination: { gap, unexaminedMembers: nestedMembers } }: ArchiveMember,
): FileAnalysis['unexaminedMembers'] {
  const directEntries = gap && !gap.notApplicable ? [{ path: name, reason: gap.reason }] : [];
  if (directEntries.length === 0 && !nestedMembers) return previousMembers;
  const nestedEntries = nestedMembers?.listed.map(({ path, reason }) => ({ path: `${name}/${path}`, reason })) ?? [];
  return {
    listed: [...(previousMembers?.listed ?? []), ...directEntries, ...nestedEntries].slice(
      0,
      ARCHIVE_LIMITS.maxReportedMembers,
    ),
    count: (previousMembers?.count ?? 0) + directEntries.length + (nestedMembers?.count ?? 0),
  };
}

/** Upper bound of a member's weight, for ranking. The verdict and the allow list are applied later. */
function computeMaxWeight({ name, examination: analysis }: ArchiveMember): number {
  const { signs: signals, format, members = [], signature } = analysis;
  const weight = sumWeights([...signals, ...getMasqueradingSignals(name, format)]);
  return Math.max(
    weight > 0 && signature?.trusted ? Math.max(0.5, weight - WEIGHT.strong) : weight,
    ...members.map(computeMaxWeight),
  );
}

function selectTopMembers(members: ArchiveMember[]): ArchiveMember[] {
  return members.sort((a, b) => computeMaxWeight(b) - computeMaxWeight(a)).slice(0, ARCHIVE_LIMITS.maxReportedMembers);
}
