import type { Alert } from '../../../protocol/events/record.ts';
import type { Severity } from '../../../protocol/events/severity.ts';
import { formatEndpoint, formatInteger, formatCount } from '../../../common/text.ts';
import { MINUTE_MS, SECOND_MS } from '../../../common/time.ts';
import { addressToString, isPrivate } from '../../core/ip-address.ts';
import { ARP, getTransportName } from './packets/packet.ts';
import type { Actor } from '../../../protocol/events/record.ts';
import { WEIGHTS } from '../weights.ts';
import type { Direction, Finding } from './finding.ts';

interface AlertText {
  severity: Severity;
  technique?: string;
  message: string;
  reason: string;
  advice?: string;
}

const ADVICE = {
  egress: 'If you did not start this, end the program, disconnect from the network and tell your IT team.',
  other:
    'If that is not a scanner or a test of your IT team, block the address in the firewall, and turn off services that you do not need.',
  recorded: 'There is nothing to do unless other alerts name the same program or address.',
};

function formatDuration(durationMs: number): string {
  if (durationMs >= 2 * MINUTE_MS) return formatCount(Math.round(durationMs / MINUTE_MS), 'minute');
  return formatCount(Math.max(1, Math.round(durationMs / SECOND_MS)), 'second');
}

function describeFinding(finding: Finding, sourceLabel: string, target: string): AlertText {
  const { protocol, port } = finding;
  const countText = formatInteger(finding.count);
  switch (finding.kind) {
    case 'port-scan':
      return {
        severity: 'medium',
        technique: 'T1046',
        message: `${sourceLabel} is scanning the ports of ${addressToString(finding.server)}`,
        reason: `It tried ${countText} different ports within ${formatDuration(finding.span)}, most recently ${port}. That is how a way in is looked for.`,
      };
    case 'sweep':
      return {
        // Routers, and programs that look for printers, ask for every address too.
        severity: protocol === ARP ? 'low' : 'medium',
        technique: port ? 'T1046' : 'T1018',
        message: `${sourceLabel} is searching the network for ${port ? `port ${port}` : 'computers'}`,
        reason: `It tried ${countText} different addresses within ${formatDuration(finding.span)}, most recently ${target}.`,
      };
    case 'password-guessing':
    case 'slow-guessing':
      return {
        // A monitor that logs in every minute is indistinguishable from slow brute force.
        severity: finding.kind === 'slow-guessing' ? 'low' : 'medium',
        technique: 'T1110',
        message: `${sourceLabel} seems to be guessing passwords at ${target}`,
        reason: `It made ${countText} short connections within ${formatDuration(finding.span)} that all went the same way, as failed logins do.`,
      };
    case 'repeated-requests':
      return {
        severity: 'low',
        technique: 'T1499',
        message: `${sourceLabel} keeps sending requests to ${target}`,
        reason: `${countText} different requests within ${formatDuration(finding.span)} all got the same reply. Floods and guessing at a web form look like this.`,
      };
    case 'flood':
      return {
        severity: 'medium',
        technique: 'T1498',
        message: `${finding.hasMainSource ? `${sourceLabel} is` : 'Many addresses are'} flooding ${target}`,
        reason: `${countText} attempts came within ${formatDuration(finding.span)}${
          finding.hasMainSource
            ? ''
            : `, from at least ${finding.sources} addresses such as ${addressToString(finding.client)}, which may be forged`
        }. That can put a service out of reach.`,
        advice: finding.hasMainSource
          ? undefined
          : 'Tell whoever runs your network. A flood has to be stopped upstream.',
      };
    case 'beacon':
      return {
        severity: isPrivate(finding.server) ? 'info' : 'low',
        technique: 'T1071',
        message: `${sourceLabel} calls ${target} about every ${formatDuration(finding.period)}`,
        reason: `It connected ${countText} times at that interval, give or take ${Math.round(100 * finding.jitter)}%. Updaters do this, and so does malware that waits for orders.`,
      };
    case 'unusual-traffic':
      return {
        severity: 'low',
        message: `Traffic from ${sourceLabel} to ${target} is unusual for this network`,
        reason: `The sizes, timing or connections of ${countText} packets were far from what Picket has learned here.`,
      };
  }
}

export function createTrafficAlert(
  finding: Finding,
  direction: Direction,
  actor: Actor | undefined,
  time: number,
): Alert {
  const { kind, port, protocol } = finding;
  const [client, server] = [addressToString(finding.client), addressToString(finding.server)];
  const processName = actor?.process.name;
  const sourceLabel = direction === 'egress' && processName ? processName : client;
  const target = `${formatEndpoint({ ip: server, port: port || undefined })}${direction === 'ingress' && processName ? ` (${processName})` : ''}`;
  const { severity, technique, message, reason, advice } = describeFinding(finding, sourceLabel, target);
  const needsTriage = severity === 'medium';
  return {
    '@timestamp': new Date(time).toISOString(),
    event: { kind: 'alert', category: 'network', action: kind },
    message,
    ...actor,
    network: { transport: getTransportName(protocol), direction },
    source: kind === 'flood' && !finding.hasMainSource ? undefined : { ip: client },
    destination: { ip: server, port },
    threat: technique ? { technique: { id: technique } } : undefined,
    picket: {
      detector: 'traffic',
      severity,
      evidence: needsTriage || severity === 'info' ? undefined : WEIGHTS.weakSignal,
      score: kind === 'unusual-traffic' ? Number(finding.score.toFixed(3)) : undefined,
      reasons: [reason],
      advice: advice ?? ADVICE[needsTriage ? (direction === 'egress' ? 'egress' : 'other') : 'recorded'],
    },
  };
}
