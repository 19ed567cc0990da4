// Types, names and versions of the build outputs.
import { join } from 'node:path';
import type { Runtime } from '../../electron/agent/service/agent-files.ts';
import { AGENT_DIRECTORY } from '../../electron/instance/paths.ts';
import manifest from '../../package.json' with { type: 'json' };

export const EDITIONS = ['agent', 'desktop'] as const;
export type Edition = (typeof EDITIONS)[number];
export type Platform = 'linux' | 'win32' | 'darwin';

export const PUBLISHER = process.env.PICKET_PUBLISHER || 'Picket';
/** Not `picket`, which is the command line. */
export const DESKTOP_EXECUTABLE = 'picket-desktop';
/** The same in both editions, so that one can replace the other. */
export const AGENT_RELATIVE_PATH = `resources/${AGENT_DIRECTORY}`;

export interface Release {
  /** Build time of a development build, as YYYYMMDDhhmmss. Undefined for a release. */
  developmentTimestamp?: string;
  outputDirectory: string;
  /** Temporary; deleted after the build. */
  workDirectory: string;
}

/** One edition's files for one system, as they are installed. */
export interface Assembly extends Release {
  edition: Edition;
  runtime: Runtime;
  directory: string;
}

export function getPackageName(edition: Edition): string {
  return edition === 'agent' ? 'picket-agent' : 'picket';
}

export function getProductName({ edition, developmentTimestamp }: Assembly): string {
  return `Picket${edition === 'agent' ? ' Agent' : ''}${developmentTimestamp ? ' (development build)' : ''}`;
}

export function getSummary({ edition, developmentTimestamp }: Assembly): string {
  const summary =
    edition === 'agent' ? 'Host intrusion detection, with no desktop' : 'Desktop host intrusion detection';
  return developmentTimestamp ? `${summary} (development build)` : summary;
}

export const DESCRIPTION =
  'Picket watches files, programs, network traffic and logins, and says when\nsomething is wrong. It runs as a system service.';

export function getVersion({ developmentTimestamp }: Release): string {
  return developmentTimestamp ? `${manifest.version}-dev${developmentTimestamp}` : manifest.version;
}

/** dpkg and rpm sort a version with a `~` suffix before the same version without it. */
export function getLinuxVersion(release: Release): string {
  return getVersion(release).replaceAll('-', '~');
}

export function getOutputPath(assembly: Assembly, suffix: string): string {
  const { outputDirectory, edition, runtime } = assembly;
  const platformName = { win32: 'windows', darwin: 'macos' }[runtime.platform as string] ?? 'linux';
  return join(
    outputDirectory,
    `${getPackageName(edition)}-${getVersion(assembly)}-${platformName}-${runtime.arch}${suffix}`,
  );
}
