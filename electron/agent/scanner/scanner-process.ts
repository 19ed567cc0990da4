// The scanner process. It parses untrusted bytes, so it opens no user files and drops root before it reads any.
// frames.ts describes its input. It writes one JSON line per file, preceded by `null` lines as progress heartbeats.
import { writeSync } from 'node:fs';
import { toJsonLine } from '../../instance/json-lines.ts';
import { getErrorCode } from '../../common/errors.ts';
import { SECOND_MS } from '../../common/time.ts';
import { decodeFiles } from '../content/pack-format.ts';
import { OVER_BUDGET, type FileAnalysis } from './file-analysis.ts';
import { FileAnalyzer } from './analyzer.ts';
import { analyzeSample, readCommonText } from './families/fingerprint.ts';
import { HEAD_BYTES } from '../core/file-access.ts';
import { detectFormatByMagic } from './format.ts';
import { createFrameReader, type FileHeader, type SetupHeader } from './frames.ts';
import { HashingBuffer, type FileContent } from './hashing-buffer.ts';
import { loadScannerResources, readBundledResources, type ScannerResources } from './scanner-resources.ts';
import { MAX_ANALYZED_BYTES, TimeBudgetError } from './limits.ts';
import { PACK_KINDS } from './pack-kinds.ts';

const NOBODY_ID = 65534;

function dropPrivileges(): void {
  if (process.geteuid?.() !== 0) return;
  try {
    process.setgroups!([]);
    process.setgid!(NOBODY_ID);
    process.setuid!(NOBODY_ID);
  } catch (error) {
    // The root of a one-user container has no other user to become, and no privileges outside it.
    if (!['EINVAL', 'EPERM'].includes(getErrorCode(error))) throw error;
  }
}

let lastReplyTime = 0;

function writeReply(value: unknown): void {
  const line = Buffer.from(toJsonLine(value));
  for (let offset = 0; offset < line.length;) offset += writeSync(1, line, offset);
  lastReplyTime = performance.now();
}

async function analyzeFile(
  scannerResources: ScannerResources,
  content: FileContent,
  header: FileHeader,
): Promise<FileAnalysis> {
  // Only an archive can cost much more than its size implies.
  const isArchive = detectFormatByMagic(content.bytes.subarray(0, HEAD_BYTES)) === 'zip';
  const deadline = performance.now() + ((isArchive && header.timeBudgetMs) || Infinity);
  const reportProgress = (): void => {
    if (performance.now() > deadline) throw new TimeBudgetError();
    if (performance.now() - lastReplyTime > SECOND_MS) writeReply(null);
  };
  try {
    return await new FileAnalyzer(scannerResources, reportProgress).analyzeContent(content, header.name);
  } catch (error) {
    if (error instanceof TimeBudgetError) return OVER_BUDGET;
    throw error;
  }
}

async function serveRequests(): Promise<never> {
  const readFrame = createFrameReader();
  const readJsonFrame = (): unknown => JSON.parse(readFrame().toString());
  const { isFingerprintMode, packCount, kinds } = readJsonFrame() as SetupHeader;
  const bundledResources = readBundledResources(kinds.includes(PACK_KINDS.yara));
  if (kinds.includes(PACK_KINDS.families))
    bundledResources.matcher = await (await import('./families/matcher.ts')).FamilyMatcher.start();
  const commonText = isFingerprintMode && readCommonText();
  dropPrivileges();

  const files = Array.from({ length: packCount }, () => decodeFiles(readFrame())).flat();
  const scannerResources = loadScannerResources(bundledResources, files);
  writeReply(null);

  // The OS commits only the pages that are written.
  const buffer = Buffer.allocUnsafeSlow(MAX_ANALYZED_BYTES);
  for (;;) {
    const header = readJsonFrame() as FileHeader;
    const hashingBuffer = new HashingBuffer(buffer);
    for (let frame = readFrame(); frame.length > 0; frame = readFrame()) hashingBuffer.add(frame);
    const content = hashingBuffer.toContent(header.size);
    writeReply(
      commonText
        ? analyzeSample(content, header.name, commonText)
        : await analyzeFile(scannerResources, content, header),
    );
  }
}

// Ctrl-C reaches the whole process group. The parent decides when the scanner ends.
process.on('SIGINT', () => {});
void serveRequests();
