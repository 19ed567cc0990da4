import { BookMarked, Eye, GraduationCap, Send, ShieldHalf, Sparkles } from 'lucide-react';
import { useState, type ReactElement } from 'react';
import type { AgentStatus } from '../../../electron/protocol/status.ts';
import { formatCount, escapeControlCharacters } from '../../../electron/common/text.ts';
import { DAY_MS } from '../../../electron/common/time.ts';
import { Action, Row } from '../../components/controls.tsx';
import { Dialog } from '../../components/Dialog.tsx';
import { navigateToRoute, useSession } from '../../api/session.ts';
import { updateContent } from '../settings/Content.tsx';

const MAX_CONTENT_AGE_MS = 30 * DAY_MS;

function Coverage({ sensors, paused }: AgentStatus): ReactElement {
  const inactiveSensorCount = sensors.filter(({ state }) => state === 'disabled' || state === 'failed').length;
  const remediableLimitations = sensors.flatMap(({ limits }) => limits).filter(({ fix: remediation }) => remediation);
  const coverageGapCount = inactiveSensorCount + remediableLimitations.length;
  const detail = [
    inactiveSensorCount > 0 &&
      `${formatCount(inactiveSensorCount, 'sensor')} ${inactiveSensorCount === 1 ? 'is' : 'are'} off.`,
    remediableLimitations[0]?.text,
  ]
    .filter(Boolean)
    .join(' ');
  return (
    <div className={coverageGapCount > 0 ? 'tone-warning' : 'tone-calm'}>
      <Row
        Icon={Eye}
        title={
          paused
            ? 'Nothing is being watched'
            : coverageGapCount > 0
              ? formatCount(coverageGapCount, 'blind spot')
              : 'It sees all that it can'
        }
        detail={!paused && escapeControlCharacters(detail)}
      >
        <button className="button" onClick={() => navigateToRoute({ page: 'health' })}>
          {coverageGapCount > 0 ? 'See why' : 'Details'}
        </button>
      </Row>
    </div>
  );
}

function Content({ content, administrator, updates }: AgentStatus): ReactElement {
  const now = useSession((session) => session.now);
  const packs = content.filter(({ counts }) => 'sigma' in counts || 'indicators' in counts || 'yara' in counts);
  const ageMs =
    now -
    Math.max(
      ...packs.map(({ added: addedTime }) => Date.parse(addedTime)),
      Date.parse(updates?.content?.checked ?? '') || 0,
    );
  const isUpToDate = packs.length > 0 && ageMs < MAX_CONTENT_AGE_MS;
  const title =
    packs.length === 0
      ? 'Only the built-in rules'
      : isUpToDate
        ? 'Rules are recent'
        : `Rules are ${formatCount(Math.floor(ageMs / DAY_MS), 'day')} old`;
  return (
    <div className={isUpToDate ? 'tone-calm' : 'tone-warning'}>
      <Row
        Icon={BookMarked}
        title={title}
        detail={
          isUpToDate
            ? `${formatCount(content.length, 'content pack')} in use.`
            : 'The public packs know many more attacks, and newer ones.'
        }
      >
        {administrator && !isUpToDate && <Action run={updateContent}>Download</Action>}
      </Row>
    </div>
  );
}

function Protection({ service, administrator }: AgentStatus): ReactElement {
  const [isDialogOpen, setIsDialogOpen] = useState(false);
  const detail = service
    ? `It runs as a system service, which only an administrator can stop.${administrator ? '' : ' You see your own activity.'}`
    : 'It runs with your rights, so a harmful program that you start could stop it or rewrite its history.';
  const instructions = (
    <>
      Picket's installer sets the service up. For this copy, quit Picket and run this as an administrator, with sudo on
      Linux and macOS:
      <code>picket service install</code>
      The service keeps a history of its own, sees every program, and runs while nobody is logged in.
    </>
  );
  return (
    <div className={service ? 'tone-calm' : 'tone-warning'}>
      <Row
        Icon={ShieldHalf}
        title={service ? 'Picket itself is protected' : 'Picket itself is not protected'}
        detail={detail}
      >
        {!service && (
          <button className="button" onClick={() => setIsDialogOpen(true)}>
            Protect it
          </button>
        )}
      </Row>
      {isDialogOpen && (
        <Dialog title="Install the system service" body={instructions} onClose={() => setIsDialogOpen(false)} />
      )}
    </div>
  );
}

/** Shows the state of coverage, content packs, service installation, learning, forwarding and updates. */
export function Checklist({ status }: { status: AgentStatus }): ReactElement {
  const { learning, updates, forwarding = [], version } = status;
  return (
    <section className="card rows" aria-label="How well you are covered">
      <Coverage {...status} />
      <Content {...status} />
      <Protection {...status} />
      <div className={learning.state === 'active' ? 'tone-calm' : 'tone-off'}>
        <Row
          Icon={GraduationCap}
          title={
            {
              active: 'It knows what is usual here',
              learning: 'Learning what is usual here',
              disabled: 'Not learning',
            }[learning.state]
          }
          detail={learning.summary}
        >
          {learning.state === 'learning' && <progress aria-label="Learning progress" value={learning.progress} />}
        </Row>
      </div>
      {forwarding.map(({ name, target, state, lag, refused: rejectedCount, error }) => (
        <div key={name} className={state === 'running' && !rejectedCount ? 'tone-calm' : 'tone-warning'}>
          <Row
            Icon={Send}
            title={`Records are forwarded to ${escapeControlCharacters(target)}`}
            detail={
              [
                error && `The last attempt failed: ${escapeControlCharacters(error)}.`,
                lag > 0 && `${formatCount(lag, 'record')} to go.`,
                rejectedCount > 0 && `It refused ${formatCount(rejectedCount, 'record')}.`,
              ]
                .filter(Boolean)
                .join(' ') || 'It is up to date.'
            }
          />
        </div>
      ))}
      {updates?.release && (
        <div className="tone-warning">
          <Row
            Icon={Sparkles}
            title={`Picket ${escapeControlCharacters(updates.release.version)} is out`}
            detail={`This is ${version}. ${escapeControlCharacters(updates.release.url ?? '')}`}
          />
        </div>
      )}
    </section>
  );
}
