import type { ReactNode } from 'react';
import {
  formatEvasionSummary,
  formatPercentage,
  type ModelRobustness,
  type RobustnessReport,
} from '../../../electron/protocol/robustness.ts';
import './robustness.css';

function Bars({ caption, bars }: { caption: string; bars: { name: string; share: number }[] }): ReactNode {
  return (
    <table>
      <caption>{caption}</caption>
      <tbody>
        {bars.map(({ name, share }) => (
          <tr key={name}>
            <th scope="row">{name}</th>
            <td aria-hidden>
              <svg>
                <rect width={formatPercentage(share)} height="100%" />
              </svg>
            </td>
            <td>{formatPercentage(share)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Model({ result }: { result: ModelRobustness }): ReactNode {
  const { title, skipped, attacks, features } = result;
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      <p>{skipped ?? `${formatEvasionSummary(result)}.`}</p>
      {!skipped && (
        <div>
          <Bars
            caption="Rows that evade, by attack"
            bars={attacks.map(({ attack, norm, evaded }) => ({ name: `${attack}, ${norm}`, share: evaded }))}
          />
          {features.length > 0 && <Bars caption="What the evasions rely on" bars={features} />}
        </div>
      )}
    </section>
  );
}

export function RobustnessChart({ report }: { report: RobustnessReport }): ReactNode {
  return (
    <div className="robustness">
      {report.map((result) => (
        <Model key={result.model} result={result} />
      ))}
    </div>
  );
}
