import { existsSync } from 'node:fs';
import { getAgentPath, BUNDLED_NODE, getEntryPoint, type Instance } from '../instance/paths.ts';

/** An installation bundles Node. In a checkout, `npm start` sets PICKET_NODE to its own executable. */
export function getNodePath(): string {
  const bundledNodePath = getAgentPath(BUNDLED_NODE);
  return existsSync(bundledNodePath) ? bundledNodePath : (process.env.PICKET_NODE ?? 'node');
}

/** Node's arguments for running the CLI's `command` against this instance. */
export function buildCliArguments({ data, config, isConfigRequired }: Instance, command: string): string[] {
  return [getEntryPoint('picket'), command, '--data', data, ...(isConfigRequired ? ['--config', config] : [])];
}
