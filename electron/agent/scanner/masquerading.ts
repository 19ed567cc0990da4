import type { ContentFormat } from '../../protocol/events/record.ts';
import { getBaseName } from '../../common/text.ts';
import { WEIGHT, type Signal } from './file-analysis.ts';

/** Windows hides the last extension. Lower case only, because libraries have names such as Vendor.Pdf.exe. */
const DOUBLE_EXTENSION =
  /\.(pdf|docx?|xlsx?|pptx?|rtf|txt|jpe?g|png|mp[34]|PDF|DOCX?|JPG)[\s_]*\.(exe|scr|com|pif|bat|cmd|vbs|hta|EXE|SCR)$/;
const RIGHT_TO_LEFT_OVERRIDE = '\u202e';

export function getMasqueradingSignals(path: string, format: ContentFormat | undefined): Signal[] {
  const name = getBaseName(path);
  const isExecutable = format === 'pe' || format === 'script';
  if (!isExecutable || !(DOUBLE_EXTENSION.test(name) || name.includes(RIGHT_TO_LEFT_OVERRIDE))) return [];
  return [
    {
      weight: WEIGHT.strong,
      label: 'disguised',
      reason: 'It is a program, but its name is made to look like a document.',
    },
  ];
}
