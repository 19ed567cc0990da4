import { DETECTORS } from '../../../electron/protocol/detectors.ts';
import { CircleAlert, CircleCheck, CircleX } from 'lucide-react';
import { useState, type ReactElement } from 'react';
import { formatVerification } from '../../../electron/protocol/integrity.ts';
import { escapeControlCharacters } from '../../../electron/common/text.ts';
import { Action, Row } from '../../components/controls.tsx';
import { runTask } from '../../api/requests.ts';
import { RobustnessChart } from './RobustnessChart.tsx';
import { useStatus } from '../../api/session.ts';

const OUTCOMES = {
  passed: { Icon: CircleCheck, tone: 'calm', label: 'Passed' },
  limited: { Icon: CircleAlert, tone: 'warning', label: 'Passed, with limits' },
  failed: { Icon: CircleX, tone: 'alert', label: 'Failed' },
};

/** A check's result is dropped when it runs again, and hidden once `revision` changes. */
function useCheck<T>(
  runCheck: () => Promise<T>,
  revision?: string,
): [result: T | undefined, startCheck: () => Promise<void>] {
  const [lastRun, setLastRun] = useState<{ result: T; revision?: string }>();
  const startCheck = async (): Promise<void> => {
    setLastRun(undefined);
    setLastRun({ result: await runCheck(), revision });
  };
  return [lastRun?.revision === revision ? lastRun?.result : undefined, startCheck];
}

function CheckResult({
  outcome,
  title,
  details,
}: {
  outcome: keyof typeof OUTCOMES;
  title: string;
  details: string[];
}): ReactElement {
  const { Icon, tone, label } = OUTCOMES[outcome];
  return (
    <li className={`tone-${tone}`}>
      <Icon size={16} role="img" aria-label={label} />
      <div>
        <strong>{title}</strong>
        {details.map((detail) => (
          <p key={detail}>{escapeControlCharacters(detail)}</p>
        ))}
      </div>
    </li>
  );
}

/** Controls for the self-test, history verification and robustness measurement. */
export function Checks({ isAdministrator }: { isAdministrator: boolean }): ReactElement {
  const agentRevision = useStatus(
    ({ started, settingsVersion, paused }) => `${started} ${settingsVersion} ${paused?.until}`,
  );
  const [selfTestResults, runSelftest] = useCheck(() => runTask('selftest', { live: false }), agentRevision);
  const [verification, verifyHistory] = useCheck(async () => (await runTask('verify', {}))[0]);
  const [robustness, measureRobustness] = useCheck(() => runTask('robustness', {}));
  const lockReason = isAdministrator ? undefined : 'Only an administrator can do this';
  const [headline = '', ...details] = verification ? formatVerification(verification) : [];
  return (
    <section className="card rows" aria-label="Checks">
      <div>
        <Row
          title="Self-test"
          detail="Triggers each detector harmlessly, and checks that it is on. One real test alert is shown."
        >
          <Action run={runSelftest}>Run the self-test</Action>
        </Row>
        {selfTestResults && (
          <ul className="findings columns" aria-label="Self-test results">
            {selfTestResults.map(({ detector, trigger, arrived: hasPassed, problems = [], limits = [] }) => (
              <CheckResult
                key={detector}
                outcome={!hasPassed ? 'failed' : limits.length > 0 ? 'limited' : 'passed'}
                title={detector === 'agent' ? 'The running agent' : DETECTORS[detector].displayName}
                details={[...(problems.length > 0 ? problems : [trigger]), ...limits]}
              />
            ))}
          </ul>
        )}
      </div>
      <div>
        <Row title="History" detail="Checks that no record was edited, removed or moved." lockReason={lockReason}>
          <Action disabled={!isAdministrator} run={verifyHistory}>
            Verify the history
          </Action>
        </Row>
        {verification && (
          <ul className="findings" aria-label="Verification">
            <CheckResult
              outcome={!verification.intact ? 'failed' : verification.lost > 0 ? 'limited' : 'passed'}
              title={headline}
              details={details}
            />
          </ul>
        )}
      </div>
      <div>
        <Row
          title="Robustness"
          detail="Measures how easily an intruder could slip past the models. It takes about a minute."
          lockReason={lockReason}
        >
          <Action disabled={!isAdministrator} run={measureRobustness}>
            Measure
          </Action>
        </Row>
        {robustness && (
          <div className="findings">
            <RobustnessChart report={robustness} />
          </div>
        )}
      </div>
    </section>
  );
}
