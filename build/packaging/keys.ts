import { UserError } from '../../electron/common/errors.ts';
import type { Platform } from './release.ts';

const REQUIRED_VARIABLES: Record<Platform, string[]> = {
  linux: ['PICKET_GPG_KEY'],
  // Without a timestamp, a signature expires with its certificate.
  win32: ['PICKET_AUTHENTICODE_CERTIFICATE', 'PICKET_AUTHENTICODE_KEY', 'PICKET_TIMESTAMP_URL'],
  darwin: ['CSC_NAME', 'APPLE_API_KEY', 'APPLE_API_KEY_ID', 'APPLE_API_ISSUER'],
};

export function checkSigningKeys(platforms: Platform[]): void {
  const missingVariables = [...new Set(platforms)]
    .flatMap((platform) => REQUIRED_VARIABLES[platform])
    .filter((name) => !process.env[name]);
  if (missingVariables.length > 0)
    throw new UserError(
      `A release must be signed. Set ${missingVariables.join(', ')}, or leave out --release. See docs/developer/releasing.md.`,
    );
}
