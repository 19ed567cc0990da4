import { SOCKET_TYPES } from '../../../protocol/events/event-types.ts';
import type { Alert } from '../../../protocol/events/record.ts';
import { formatEndpoint } from '../../../common/text.ts';
import { DAY_MS } from '../../../common/time.ts';
import { isPrivate, parseAddress } from '../../core/ip-address.ts';
import { CORRELATION_WINDOW_MS, createHostKey, type CorrelationKey } from '../correlation-key.ts';
import type { DetectorDefinition } from '../detector.ts';
import { replaceIdsOutsideUrls } from '../normalize-ids.ts';

/** Probing and brute force have separate keys. The latter is the address, which failed-login alerts share. */
function getPeerKeys(alert: Alert): CorrelationKey[] {
  const { event, network, source, destination } = alert;
  if (!source) return [createHostKey(alert, `flood ${destination?.ip}`, CORRELATION_WINDOW_MS)];
  const [probingKey, bruteForceKey] = [
    createHostKey(alert, `probing ${source.ip}`, CORRELATION_WINDOW_MS),
    createHostKey(alert, source.ip, CORRELATION_WINDOW_MS),
  ];
  if (event.action === 'unusual-traffic') return [probingKey, bruteForceKey];
  const isBruteForce = event.action.endsWith('guessing');
  // A host exposed to the internet is probed continuously from changing addresses, so these share a key for a day.
  const isNoise =
    network?.direction === 'ingress' && event.action !== 'flood' && !isPrivate(parseAddress(source.ip) ?? 0);
  return [
    isBruteForce ? bruteForceKey : probingKey,
    ...(isNoise ? [createHostKey(alert, `internet ${isBruteForce}`, DAY_MS)] : []),
  ];
}

/** Checks connection events. The alerts of the asynchronous packet detector have the same id and keys. */
export const trafficDetector: DetectorDefinition = {
  id: 'traffic',
  eventTypes: SOCKET_TYPES,
  create: ({ connections }) => connections,
  getExceptionKey({ event, network, process, source, destination }) {
    // The port of a scan and the address of a sweep are only the last probed, and the receiving process is irrelevant.
    const ip = event.action === 'sweep' ? '*' : (destination?.ip ?? '*');
    const port = (event.action !== 'port-scan' && destination?.port) || undefined;
    const program =
      network?.direction === 'egress' ? replaceIdsOutsideUrls(process?.executable ?? process?.name) : undefined;
    const sourcePrefix = program ? '' : `${source?.ip ?? '*'} `;
    return {
      detector: 'traffic',
      rule: event.action,
      program,
      address: `${sourcePrefix}to ${formatEndpoint({ ip, port })}`,
    };
  },
  // A server process is only the target: the alert joins its incident, but registers no process key.
  getCorrelationKeys: (alert) =>
    alert.process && alert.network?.direction !== 'ingress'
      ? {}
      : { process: [], execution: [], repetition: [], subject: [], location: getPeerKeys(alert), related: [] },
};
