import type { ReactElement } from 'react';
import { getDisplayFields, getDetailLines } from '../../electron/protocol/record-display.ts';
import type { PicketRecord } from '../../electron/protocol/events/record.ts';
import { escapeControlCharacters } from '../../electron/common/text.ts';
import { FamilyMatch } from './FamilyMatch.tsx';
import { Pivots } from './Pivots.tsx';
import { Sections } from './Sections.tsx';

export function FieldList({ fields }: { fields: [label: string, value: string][] }): ReactElement {
  return (
    <dl className="facts">
      {fields.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{escapeControlCharacters(value)}</dd>
        </div>
      ))}
    </dl>
  );
}

/** A record's reasons and fields. With `isCompact`, the technical details start collapsed. */
export function Explanation({ record, isCompact }: { record: PicketRecord; isCompact?: boolean }): ReactElement {
  const { picket, file } = record;
  const [detailLines, fields] = [getDetailLines(record), getDisplayFields(record)];
  const details = (
    <>
      {' '}
      {fields.length > 0 && <FieldList fields={fields} />}
      {file?.pe && <Sections sections={file.pe.sections} />}
      <Pivots record={record} />
    </>
  );
  return (
    <>
      {detailLines.length > 0 && (
        <div className="reasons">
          {detailLines.map((detailLine, index) => (
            <p key={index}>{escapeControlCharacters(detailLine)}</p>
          ))}
        </div>
      )}
      {picket?.diff && (
        <div className="diff" role="group" aria-label="What changed">
          {picket.diff.split('\n').map((line, index) => (
            <div key={index} data-sign={line[0]}>
              {escapeControlCharacters(line.replaceAll('\t', '  '))}
            </div>
          ))}
        </div>
      )}
      <FamilyMatch record={record} />
      {isCompact ? (
        <details className="more">
          <summary>Details</summary>
          <div>{details}</div>
        </details>
      ) : (
        details
      )}
    </>
  );
}
