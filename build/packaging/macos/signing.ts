// Signs with the Developer ID certificates in the keychain that CSC_NAME names, as electron-builder does the app.
import { join } from 'node:path';
import { listFiles } from '../../../electron/agent/service/agent-files.ts';
import { LAUNCHD_LABEL } from '../../../native/macos/launchd.ts';
import { UserError } from '../../../electron/common/errors.ts';
import { getAssetPath, runTool } from '../tools.ts';

export function getSigningIdentity(kind: 'Application' | 'Installer'): string | undefined {
  return process.env.CSC_NAME ? `Developer ID ${kind}: ${process.env.CSC_NAME}` : undefined;
}

/** Node gets a distinct code identifier, so that a privacy profile applies only to this copy. */
export function signAgent(directory: string): void {
  const signer = getSigningIdentity('Application');
  // Without a team ID, the hardened runtime would reject Node's native modules.
  const signArguments = ['--force', '--sign', ...(signer ? [signer, '--timestamp', '--options', 'runtime'] : ['-'])];
  for (const name of listFiles(directory).filter((file) => file.endsWith('.node')))
    runTool('codesign', [...signArguments, join(directory, name)]);
  const entitlements = ['--entitlements', getAssetPath('macos', 'entitlements.plist')];
  runTool('codesign', [...signArguments, '--identifier', LAUNCHD_LABEL, ...entitlements, join(directory, 'node')]);
}

export function notarizeInstaller(path: string): string {
  const { APPLE_API_KEY: key, APPLE_API_KEY_ID: id = '', APPLE_API_ISSUER: issuer = '' } = process.env;
  if (!key) return path;
  const credentials = ['--key', key, '--key-id', id, '--issuer', issuer];
  const response = runTool('xcrun', [
    'notarytool',
    'submit',
    path,
    ...credentials,
    '--wait',
    '--output-format',
    'json',
  ]);
  if ((JSON.parse(response) as { status: string }).status !== 'Accepted')
    throw new UserError(`Apple did not notarise ${path}: ${response}`);
  runTool('xcrun', ['stapler', 'staple', path]);
  return path;
}
