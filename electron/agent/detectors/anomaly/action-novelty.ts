// Novelty features of file writes and network connections.
import { memoizeFunction } from '../../../common/bounded-map.ts';
import type { PicketRecord } from '../../../protocol/events/record.ts';
import { getDisplayName, isInterpreter } from '../executable-roles.ts';
import type { Lineage } from './lineage.ts';
import { createFact, normalizeText, type Measurement, type Observation } from './observation.ts';

/** The first five path segments. Deeper directories are named after projects, packages and dates. */
const PATH_PREFIX_PATTERN = /^(?:[^\\/]*[\\/]){0,5}/;
const EXECUTABLE_EXTENSION_PATTERN =
  /^(exe|dll|sys|scr|com|bat|cmd|ps#|vb[se]|jse|wsf|hta|lnk|sh|so|dylib|ko|jsp|aspx|desktop|service|plist)$/;
const LOOPBACK_ADDRESS_PATTERN = /^(::1$|127\.|0:0:0:0:0:0:0:1$)/;
const PRIVATE_ADDRESS_PATTERN =
  /^(10\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.|169\.254\.|2(2[4-9]|[3-5]\d)\.|f[c-f][\da-f]{2}:)/i;
const FIRST_EPHEMERAL_PORT = 32_768;

const normalizeDirectory = memoizeFunction((pathPrefix) =>
  normalizeText(pathPrefix.slice(0, -1)).replaceAll('\\', '/'),
);

function describeActor({ process }: PicketRecord): {
  processName: string;
  displayName: string;
  interpreterWeight: number;
} {
  const name = process?.name ?? '';
  return {
    processName: normalizeText(name),
    displayName: getDisplayName(name) || 'An unidentified program',
    interpreterWeight: isInterpreter(name) ? 1 : 0.5,
  };
}

export function measureWrite(
  event: PicketRecord,
  time: number,
  observation: Observation,
  lineage: Lineage,
): Measurement {
  const { path, name } = event.file!;
  const { processName, displayName, interpreterWeight } = describeActor(event);
  const directory = normalizeDirectory(PATH_PREFIX_PATTERN.exec(path)![0]);
  const [, extension = ''] = /.\.(\w{1,8})$/.exec(name) ?? [];
  const type = normalizeText(extension);
  const pattern = createFact(`writes in ${processName}`, directory);
  const directoryNovelty = observation.recordWeightedFact(pattern);
  const extensionNovelty = observation.recordWeightedFact(createFact(`writes ${processName}`, type));
  const directoryExtensionNovelty = observation.recordWeightedFact(createFact(`holds ${directory}`, type));
  const executableNovelty = EXECUTABLE_EXTENSION_PATTERN.test(type)
    ? observation.recordFact(createFact(`writes programs ${processName}`, directory))
    : 0;
  const recentActivity = lineage.getRecentActivity(event.process);
  const fileDescription = extension ? `a .${extension} file` : 'a file with no extension';
  return {
    row: [
      directoryNovelty / 2,
      extensionNovelty / 2,
      directoryExtensionNovelty / 2,
      executableNovelty * (0.5 + interpreterWeight),
      recentActivity.scoreAncestry(observation),
      recentActivity.addToBurst(executableNovelty, time) / 2,
    ],
    pattern,
    describeNovelty: (auxiliaryVerb, period) => [
      executableNovelty === 1 &&
        `${displayName} ${auxiliaryVerb} never saved a program or script in this place ${period}.`,
      executableNovelty < 1 &&
        directoryNovelty >= 0.5 &&
        `${displayName} ${auxiliaryVerb} never written in this place ${period}.`,
      extensionNovelty >= 0.5 && `${displayName} ${auxiliaryVerb} never written ${fileDescription} here ${period}.`,
      directoryExtensionNovelty >= 0.5 && `This place ${auxiliaryVerb} not been given ${fileDescription} ${period}.`,
    ],
  };
}

/** `factValue` is hashed into the stored models and exceptions, so it must not change. */
const PEER_SCOPES = {
  loopback: { factValue: 'this computer', displayText: 'this computer' },
  private: { factValue: 'the local network', displayText: 'the local network' },
  public: { factValue: 'the internet', displayText: 'the internet' },
};

export function measureConnection(
  event: PicketRecord,
  time: number,
  observation: Observation,
  lineage: Lineage,
): Measurement {
  const { action } = event.event;
  const { processName, displayName, interpreterWeight } = describeActor(event);
  const { port } = event.destination!;
  const peer = (action === 'accept' ? event.source : event.destination)?.ip ?? '';
  const isLoopback = LOOPBACK_ADDRESS_PATTERN.test(peer);
  const scope = isLoopback ? 'loopback' : PRIVATE_ADDRESS_PATTERN.test(peer) ? 'private' : 'public';
  const { factValue, displayText } = PEER_SCOPES[scope];
  const service = `${action} ${event.network?.transport} ${Math.min(port, FIRST_EPHEMERAL_PORT)}`;
  const scopeWeight = isLoopback ? 0.25 : 1;
  const pattern = createFact(`service ${processName}`, service);
  const processPortNovelty = observation.recordFact(pattern);
  const hostPortNovelty = observation.recordFact(createFact('service', service));
  const scopeNovelty = observation.recordFact(createFact(`reaches ${processName}`, `${action} ${factValue}`));
  const peerNetworkNovelty = observation.recordWeightedFact(
    createFact(`peer ${processName}`, peer.split(/[.:]/, 2).join()),
  );
  const recentActivity = lineage.getRecentActivity(event.process);
  const actionText =
    action === 'listen'
      ? 'listened'
      : action === 'accept'
        ? `been reached from ${displayText}`
        : `connected to ${displayText}`;
  return {
    row: [
      processPortNovelty / 2,
      hostPortNovelty / 2,
      2 * scopeNovelty * interpreterWeight,
      peerNetworkNovelty / 4,
      recentActivity.scoreAncestry(observation),
      recentActivity.addToBurst(processPortNovelty / 2, time) / 2,
    ].map((value) => value * scopeWeight),
    pattern,
    describeNovelty: (auxiliaryVerb, period) => [
      scopeNovelty === 1 && `${displayName} ${auxiliaryVerb} never ${actionText} ${period}.`,
      scopeNovelty < 1 &&
        processPortNovelty === 1 &&
        `${displayName} ${auxiliaryVerb} never ${actionText} on port ${port} ${period}.`,
      hostPortNovelty === 1 && `No other program here has used port ${port} that way.`,
    ],
  };
}
