import type { ScanResult } from '../../protocol/events/record.ts';
import { getBaseName } from '../../common/text.ts';
import { isIncomplete } from './file-analysis.ts';
import type { Assessment, ScanContext } from './verdict.ts';

export function createScanResult(
  { verdict, score, reasons, analysis }: Assessment,
  { path, origin }: ScanContext,
): ScanResult {
  const { size, hash, format, pe, structure, signature, models, packer, yara, indicator, family } = analysis;
  const name = getBaseName(path);
  // An allowed file is clean whatever it holds.
  const isPartial = (verdict !== 'clean' && isIncomplete(analysis)) || undefined;
  const skipLabel = isPartial ? 'Could not fully examine' : hash ? 'Hashed' : 'Skipped';
  const outcomes = { skipped: `${skipLabel} ${name}`, error: `Could not scan ${name}` };
  return {
    '@timestamp': new Date().toISOString(),
    event: { kind: 'event', category: 'malware', action: 'scan' },
    message: verdict === 'skipped' || verdict === 'error' ? outcomes[verdict] : `Scanned ${name}: ${verdict}`,
    file: { path, name, size, hash, origin_url: origin, pe, code_signature: signature },
    error: verdict === 'error' ? { message: reasons.join(' ') } : undefined,
    picket: {
      verdict,
      incomplete: isPartial,
      score,
      format,
      reasons,
      models,
      structure,
      packer,
      yara,
      indicator,
      family,
    },
  };
}
