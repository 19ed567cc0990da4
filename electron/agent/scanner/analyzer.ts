import { describeError } from '../../common/errors.ts';
import type { ContentFormat } from '../../protocol/events/record.ts';
import { truncateText } from '../../common/text.ts';
import { describeIndicatorList } from '../content/indicators.ts';
import { ArchiveTraversal } from './archive.ts';
import { detectContainerInBuffer, detectScriptPayload, ZIP_CONTAINER } from './containers.ts';
import { analyzeElf } from './elf.ts';
import { createPayloadGap, skipContainer, skipNonProgram, WEIGHT, type FileAnalysis } from './file-analysis.ts';
import { HEAD_BYTES } from '../core/file-access.ts';
import { detectFormat } from './format.ts';
import type { FileContent } from './hashing-buffer.ts';
import type { ScannerResources } from './scanner-resources.ts';
import { MAX_ANALYZED_BYTES, formatSize } from './limits.ts';
import { analyzePe } from './pe/analyze-pe.ts';

const createNeutralAnalysis = (reason: string): FileAnalysis => ({
  signs: [{ weight: WEIGHT.none, reassuring: true, reason }],
});

/** Analyzes one file, including its archive members. */
export class FileAnalyzer {
  private archiveTraversal: ArchiveTraversal | undefined;

  constructor(
    private readonly scannerResources: ScannerResources,
    private readonly onProgress: () => void = () => {},
  ) {}

  async analyzeContent(content: FileContent, name: string): Promise<FileAnalysis> {
    const { bytes, size, hash } = content;
    const format = detectFormat(bytes.subarray(0, HEAD_BYTES), name);
    const analysis: FileAnalysis = { format, size, hash, ...(await this.analyzeFormat(format, content)) };
    this.checkContainer(analysis, bytes);
    this.checkIndicators(analysis);
    this.checkRules(analysis, bytes);
    this.checkFamilies(analysis, bytes);
    if (bytes.length < size) {
      const reason = `It has ${formatSize(size)}, and only its first ${formatSize(MAX_ANALYZED_BYTES)} were examined.`;
      if (!analysis.gap || (analysis.gap.notApplicable && this.scannerResources.scansAllFiles))
        analysis.gap = { verdict: 'skipped', reason };
    }
    return analysis;
  }

  private async analyzeFormat(format: ContentFormat | undefined, content: FileContent): Promise<FileAnalysis> {
    const { scansAllFiles } = this.scannerResources;
    const createRulesOnlyAnalysis = (description: string): FileAnalysis =>
      createNeutralAnalysis(
        `It is ${description}, which Picket judges only by YARA rules and threat lists${scansAllFiles ? '' : '. None is installed'}.`,
      );
    switch (format) {
      case 'pe':
        return analyzePe(content.bytes, content.size, this.scannerResources);
      case 'elf': {
        const elfAnalysis = analyzeElf(content.bytes, content.size);
        return elfAnalysis.signs.length > 0
          ? elfAnalysis
          : { ...elfAnalysis, ...createNeutralAnalysis('It is a Linux program with nothing odd in its structure.') };
      }
      case 'macho':
        return createRulesOnlyAnalysis('a macOS program');
      case 'script':
        return { ...createRulesOnlyAnalysis('a script'), gap: createPayloadGap(detectScriptPayload(content.bytes)) };
      case 'eicar': {
        const reason = 'It is the EICAR test file, a harmless sample that security software treats as malware.';
        return { signs: [{ weight: WEIGHT.certain, reason }] };
      }
      case 'zip': {
        this.archiveTraversal ??= new ArchiveTraversal(
          (member, name) => this.analyzeContent(member, name),
          scansAllFiles,
          this.onProgress,
        );
        return this.archiveTraversal.analyzeArchive(content);
      }
      case undefined:
        return skipNonProgram(scansAllFiles ? 'It is not an executable, and no rule or list matches it.' : undefined);
    }
  }

  /** A file of any format can also be a container. For example, an ISO image ignores its first 32 KB. */
  private checkContainer(analysis: FileAnalysis, bytes: Buffer): void {
    const { format, gap } = analysis;
    if (gap && !gap.notApplicable) return;
    const container = detectContainerInBuffer(bytes);
    if (!container || (format === 'zip' && container === ZIP_CONTAINER)) return;
    analysis.gap = format ? createPayloadGap(container) : skipContainer(container).gap;
  }

  private checkIndicators(analysis: FileAnalysis): void {
    const { hash, size, signature } = analysis;
    const { indicators } = this.scannerResources;
    // Many lists hold the hashes of an empty file by mistake.
    const hashMatch = hash && size ? indicators.findHash(...Object.values(hash)) : undefined;
    const signerMatch = signature?.valid ? indicators.findHash(signature.thumbprint_sha256!) : undefined;
    const match = hashMatch ?? signerMatch;
    if (!match) return;
    const reason = `${hashMatch ? 'Its hash' : 'The certificate that signed it'} is on ${describeIndicatorList(match)}.`;
    analysis.indicator = match.pack;
    analysis.signs = [...analysis.signs, { weight: WEIGHT.certain, reason }];
  }

  private checkFamilies(analysis: FileAnalysis, bytes: Buffer): void {
    this.onProgress();
    const match = this.scannerResources.families?.matchFamily(bytes, analysis);
    if (!match) return;
    analysis.family = match.family;
    analysis.signs = [...analysis.signs, match.signal];
  }

  private checkRules(analysis: FileAnalysis, bytes: Buffer): void {
    try {
      const { names = [], signals = [] } = this.scannerResources.yara?.matchRules(bytes) ?? {};
      if (names.length > 0) analysis.yara = names;
      analysis.signs = [...analysis.signs, ...signals];
    } catch (error) {
      analysis.gap = {
        verdict: 'error',
        reason: `The YARA rules failed on it: ${truncateText(describeError(error), 200)}.`,
      };
    }
  }
}
