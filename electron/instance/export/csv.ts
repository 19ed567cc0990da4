import { stringify } from 'csv-stringify/sync';
import { createFieldReader, listFieldsWith } from '../../protocol/events/fields.ts';
import type { PicketRecord } from '../../protocol/events/record.ts';
import { escapeControlCharacters } from '../../common/text.ts';

export const CSV_COLUMNS = listFieldsWith('csvColumn')
  .sort(([, a], [, b]) => a - b)
  .map(([path]) => path);

const COLUMN_READERS = CSV_COLUMNS.map(createFieldReader);

/** The library would parse each column's name again for each cell, which takes half of an export's time. */
function toCells(record: PicketRecord): unknown[] {
  return COLUMN_READERS.map((readField) => readField(record));
}

export function formatCsv(records: PicketRecord[], includesHeader: boolean): string {
  return stringify(records.map(toCells), {
    header: includesHeader,
    columns: CSV_COLUMNS,
    escape_formulas: true,
    cast: {
      string: escapeControlCharacters,
      object: (sentences) => escapeControlCharacters(Object.values(sentences).join(' ')),
    },
  });
}
