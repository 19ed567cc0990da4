import { HOST_PLATFORM } from '../../../instance/host-platform.ts';
import { predictLightGbm } from '../../../ml/lightgbm.ts';
import type { CodeSignature, PeFields, PeStructure } from '../../../protocol/events/record.ts';
import { formatInteger, formatCount, truncateText } from '../../../common/text.ts';
import { detectContainerInBuffer, detectOverlayPayload } from '../containers.ts';
import { extractEmberFeatures } from '../ember/ember-features.ts';
import {
  createPayloadGap,
  skipNonProgram,
  createIncompleteAnalysis,
  WEIGHT,
  type FileAnalysis,
  type IncompleteReason,
  type Signal,
} from '../file-analysis.ts';
import { HEAD_BYTES } from '../../core/file-access.ts';
import type { ScannerResources } from '../scanner-resources.ts';
import { getPaddingSignals } from '../padding.ts';
import { verifyAuthenticode } from '../signature/authenticode.ts';
import {
  computeAuthenticodeDigest,
  readCertificateTable,
  type CertificateTable,
} from '../signature/certificate-table.ts';
import { isDll, NotPeError, TruncatedPeError } from './headers.ts';
import { listImportedFunctions, computeImphash } from './imports.ts';
import { classifyHeaders, type ModelVerdict } from './model.ts';
import { detectPacker, UNKNOWN_PACKER } from './packing.ts';
import { readPe, type PeFile } from './pe-file.ts';

/** docs/evaluation/scanner.md says how this was chosen. */
const EMBER_THRESHOLD = 0.97;
/** Installers append a small tag to the certificate table, so this much slack is normal. */
const MAX_BENIGN_SLACK_BYTES = 64 * 1024;
const MAX_LISTED_SECTIONS = 96;
const ARCHITECTURES: Record<number, string> = { 0x14c: 'x86', 0x8664: 'x64', 0x1c4: 'arm', 0xaa64: 'arm64' };

const MODEL_SIGNALS: Record<ModelVerdict, Signal> = {
  clean: { weight: WEIGHT.none, reassuring: true, reason: 'Its headers are like those of ordinary Windows software.' },
  suspicious: {
    weight: WEIGHT.strong,
    label: 'built like malware',
    reason: 'Its headers are more like those of known malware than those of ordinary Windows software.',
  },
  malicious: {
    weight: WEIGHT.malicious,
    label: 'built like malware',
    reason: 'Its headers closely match those of known malware. Few harmless programs look like this.',
  },
};

function analyzeParseError(bytes: Buffer, size: number, error: unknown): FileAnalysis {
  const isText = bytes.length > 3 && !bytes.subarray(0, HEAD_BYTES).includes(0);
  if (error instanceof NotPeError || isText)
    return { ...skipNonProgram('It starts like a Windows program but holds no PE image.'), format: undefined };
  if (!(error instanceof TruncatedPeError)) throw error;
  if (bytes.length < size)
    return createIncompleteAnalysis('error', `Its headers lie beyond the first ${formatCount(bytes.length, 'byte')}.`);
  const reason = `This Windows program is truncated: it ends after ${formatCount(size, 'byte')}, before the end of its ${error.message}.`;
  return { signs: [], gap: { verdict: 'error', cutShort: true, reason } };
}

function checkTruncation({ image }: PeFile, size: number): IncompleteReason | undefined {
  if (image.dataEnd <= size) return undefined;
  const reason = `This Windows program is truncated: it has ${formatInteger(size)} of the ${formatInteger(image.dataEnd)} bytes that its sections need.`;
  return { verdict: 'error', cutShort: true, reason };
}

/** Self-extractors keep their payload in the overlay or in a resource. */
function detectPayload({ image, resources }: PeFile, table: CertificateTable | undefined): string | undefined {
  const { bytes, overlay } = image;
  const signedRanges = table?.signatures.length
    ? [[overlay.start, table.start], [table.end - table.slackBytes]]
    : undefined;
  for (const [start, end] of signedRanges ?? [[overlay.start]]) {
    const payload = detectOverlayPayload(bytes.subarray(start, end));
    if (payload) return payload;
  }
  // Resources can overlap, so their total is limited to the size of the file.
  let remainingBytes = bytes.length;
  for (const { rva, size } of resources) {
    const resource = image.readBytes(rva, Math.min(size, remainingBytes));
    remainingBytes -= resource.length;
    const payload = resource.length > 0 ? detectContainerInBuffer(resource) : undefined;
    if (payload) return payload;
  }
  return undefined;
}

function getSignatureSignals({ status, subject_name }: CodeSignature, table: CertificateTable | undefined): Signal[] {
  const label = 'wrongly signed';
  if (!table || status === 'unchecked') return [];
  if (status === 'altered') {
    const reason = `It carries a signature of ${subject_name} that does not fit it. The file was changed after signing, or the signature was copied from another.`;
    return [{ weight: WEIGHT.strong, label, reason }];
  }
  // Tools that cut a part out of a signed program leave its header pointing at nothing.
  if (table.isTruncated)
    return [{ weight: WEIGHT.weak, label, reason: 'It was signed once, but the signature has been cut off.' }];
  if (status === 'invalid') return [{ weight: WEIGHT.strong, label, reason: 'Its signature is damaged or forged.' }];
  if (table.slackBytes <= MAX_BENIGN_SLACK_BYTES) return [];
  const reason = `${formatCount(table.slackBytes, 'byte')} are hidden beside its signature, which does not cover them.`;
  return [{ weight: WEIGHT.malicious, reason }];
}

function getPackerSignals(packer: string | undefined): Signal[] {
  const packerSuffix = packer === UNKNOWN_PACKER ? '' : `, with ${packer}`;
  const reason = `Its code is compressed or encrypted${packerSuffix}, which hides what it does.`;
  return packer ? [{ weight: WEIGHT.weak, label: 'packed', reason }] : [];
}

function getEmberSignals(score = 0): Signal[] {
  const reason = 'The EMBER2024 model, which weighs the whole file, takes it for malware.';
  return score > EMBER_THRESHOLD ? [{ weight: WEIGHT.strong, label: 'built like malware', reason }] : [];
}

function describePe(pe: PeFile): { pe: PeFields; structure: PeStructure } {
  const { headers, sections, overlay } = pe.image;
  const getVersionField = (key: string): string | undefined =>
    truncateText(pe.version.get(key)?.trim() ?? '', 200) || undefined;
  return {
    pe: {
      architecture: ARCHITECTURES[headers.Machine] ?? `0x${headers.Machine.toString(16)}`,
      imphash: computeImphash(pe.imports),
      original_file_name: getVersionField('OriginalFilename'),
      company: getVersionField('CompanyName'),
      product: getVersionField('ProductName'),
      description: getVersionField('FileDescription'),
      file_version: getVersionField('FileVersion'),
      sections: sections.slice(0, MAX_LISTED_SECTIONS).map(({ name, entropy, SizeOfRawData, VirtualSize }) => ({
        name,
        entropy: Number(entropy.toFixed(2)),
        physical_size: SizeOfRawData,
        virtual_size: VirtualSize,
      })),
    },
    structure: {
      kind: isDll(headers) ? 'library' : 'program',
      imports: listImportedFunctions([...pe.imports, ...pe.delayImports]).length,
      exports: pe.exports?.length ?? 0,
      resources: pe.resources.length,
      tls_callbacks: pe.tlsCallbacks.length,
      rich_entries: pe.richEntries.length,
      overlay_size: overlay.size,
      dotnet: pe.dotNetVersion === undefined ? undefined : truncateText(pe.dotNetVersion, 40),
    },
  };
}

/** `bytes` may be only the start of a file of `size` bytes. */
export function analyzePe(bytes: Buffer, size: number, scannerResources: ScannerResources): FileAnalysis {
  let pe: PeFile;
  try {
    pe = readPe(bytes);
  } catch (error) {
    return analyzeParseError(bytes, size, error);
  }
  const { image } = pe;
  const isComplete = bytes.length === size;
  const table = readCertificateTable(image);
  const signature: CodeSignature =
    table && !isComplete
      ? { exists: true, status: 'unchecked' }
      : verifyAuthenticode(image, table, scannerResources.getTrustStore, Date.now());
  const stackResult = classifyHeaders(scannerResources.getStackModel(), image.headers);
  const emberModel = scannerResources.getEmberModel();
  const emberScore = emberModel && predictLightGbm(emberModel, extractEmberFeatures(pe, table));
  const packer = detectPacker(pe);
  const regions = [
    ...(image.dataEnd < bytes.length ? [{ size: size - image.overlay.start, entropy: image.overlay.entropy }] : []),
    ...image.sections
      .filter(({ fileRange }) => fileRange[0] < bytes.length)
      .map(({ fileRange, entropy }) => ({ size: Math.min(fileRange[1], size) - fileRange[0], entropy })),
  ];
  const catalogAlgorithms =
    HOST_PLATFORM.hasSignatureCatalogs && isComplete && !signature.trusted ? ['sha256', 'sha1'] : undefined;
  return {
    ...describePe(pe),
    signature,
    packer,
    models: { stack: Number(stackResult.score.toFixed(4)), ember: emberScore && Number(emberScore.toFixed(4)) },
    signs: [
      MODEL_SIGNALS[stackResult.verdict],
      ...getEmberSignals(emberScore),
      ...getSignatureSignals(signature, table),
      ...getPackerSignals(packer),
      ...getPaddingSignals(regions),
    ],
    gap: checkTruncation(pe, size) ?? createPayloadGap(detectPayload(pe, table)),
    catalogDigests:
      catalogAlgorithms &&
      Object.fromEntries(
        catalogAlgorithms.map((name) => [name, computeAuthenticodeDigest(image, table, name).toString('hex')]),
      ),
  };
}
