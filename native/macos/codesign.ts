import { spawnSync } from 'node:child_process';

const SPAWN_OPTIONS = { encoding: 'utf8', timeout: 30_000 } as const;

function satisfiesRequirement(path: string, requirement: string): boolean {
  return (
    spawnSync('/usr/bin/codesign', ['--verify', '--strict', `-R=${requirement}`, path], SPAWN_OPTIONS).status === 0
  );
}

/** Returns the team identifier of the signer of `path`, if the signature is valid and chains to Apple. */
export function getMacSigner(path: string): string | undefined {
  if (!satisfiesRequirement(path, 'anchor apple generic')) return undefined;
  const { stderr } = spawnSync('/usr/bin/codesign', ['--display', '--verbose=2', path], SPAWN_OPTIONS);
  // The signer controls the identifier printed above these lines, so only the last match is trusted.
  const teamId = [...stderr.matchAll(/^TeamIdentifier=(.+)/gm)].at(-1)?.[1];
  if (teamId !== 'not set') return teamId;
  // Any developer can omit the team identifier.
  return satisfiesRequirement(path, 'anchor apple') ? 'Apple' : undefined;
}
