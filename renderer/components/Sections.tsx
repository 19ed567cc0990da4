import type { ReactElement } from 'react';
import type { PeFields } from '../../electron/protocol/events/record.ts';
import { formatInteger, escapeControlCharacters } from '../../electron/common/text.ts';

const MAX_ENTROPY = 8;

export function Sections({ sections }: Pick<PeFields, 'sections'>): ReactElement {
  return (
    <section>
      <h3>Sections</h3>
      <table className="sections">
        <thead>
          <tr>
            <th>Name</th>
            <th>Bytes</th>
            <th title="Near 8, the data is compressed or encrypted">Entropy, of 8</th>
          </tr>
        </thead>
        <tbody>
          {sections.map(({ name, physical_size, entropy }, index) => (
            <tr key={index}>
              <td>{escapeControlCharacters(name)}</td>
              <td>{formatInteger(physical_size)}</td>
              <td>
                <progress aria-hidden value={entropy} max={MAX_ENTROPY} /> {entropy.toFixed(1)}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
