import { LOGIN_TYPES, SOCKET_TYPES } from '../../protocol/events/event-types.ts';
import type { Alert, PicketRecord } from '../../protocol/events/record.ts';
import { describeIndicatorList, Indicators } from '../content/indicators.ts';
import { createAlert } from './create-alert.ts';
import type { DetectorDefinition } from './detector.ts';

function isSuccessfulLogin({ event }: PicketRecord): boolean {
  return event.category === 'authentication' && event.outcome === 'success';
}

/** Checks the remote address or domain of connections and logins. The scanner checks hashes. */
export function detectIndicatorMatches(event: PicketRecord, indicators: Indicators): Alert[] {
  const { source, destination, network, process } = event;
  const isOutbound = network?.direction === 'egress';
  const address = isOutbound ? destination?.ip : source?.ip;
  const addressMatch = address ? indicators.findAddress(address) : undefined;
  const domain = isOutbound && !addressMatch ? destination?.domain : undefined;
  const match = domain ? indicators.findDomain(domain) : addressMatch;
  if (!match) return [];
  const [type, value] = domain ? ['domain', domain] : ['address', address];
  // Listed addresses scan the internet continuously, so an inbound connection alone has low severity.
  const isOutboundOrAuthenticated = isOutbound || isSuccessfulLogin(event);
  const message = isOutbound
    ? `${process?.name ?? 'A program'} connected to a known bad ${type}: ${value}`
    : `${isOutboundOrAuthenticated ? 'Someone logged in from' : 'This computer was contacted by'} a known bad address: ${address}`;
  return [
    createAlert(event, message, {
      detector: 'indicator',
      severity: isOutboundOrAuthenticated ? 'high' : 'low',
      indicator: match.pack,
      reasons: [`The ${type} ${value} is on ${describeIndicatorList(match)}.`],
      advice: isOutboundOrAuthenticated
        ? 'Unless you know why this happened, disconnect from the network and tell your IT team.'
        : 'If this computer need not be reached from outside, close the port in its firewall.',
    }),
  ];
}

export const indicatorDetector: DetectorDefinition = {
  id: 'indicator',
  eventTypes: [...SOCKET_TYPES, ...LOGIN_TYPES],
  create() {
    let indicators = new Indicators([]);
    return {
      configure(settings) {
        indicators = settings.indicators ?? indicators;
      },
      detect: (event) => detectIndicatorMatches(event, indicators),
    };
  },
  getExceptionKey: (alert, defaultKey) => ({
    ...defaultKey,
    rule: isSuccessfulLogin(alert) ? 'login' : undefined,
    sha256: alert.file?.hash?.sha256,
  }),
};
