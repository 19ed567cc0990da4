// Secrets are read when they are used, so that a replaced file takes effect, and no message repeats them.
import { getCACertificates, type SecureContextOptions } from 'node:tls';
import { describeError, UserError } from '../../common/errors.ts';
import type { TlsSettings } from '../../protocol/settings.ts';
import { readTextFile } from '../config/text-file.ts';

function readCredentialFile(path: string): string {
  try {
    return readTextFile(path);
  } catch (error) {
    throw new UserError(`${path} cannot be read: ${describeError(error)}`);
  }
}

export function readSecret(path: string): string {
  const secret = readCredentialFile(path).trim();
  if (!/^\P{Cc}+$/u.test(secret)) throw new UserError(`${path} must hold one line of text`);
  return secret;
}

function readPem(path: string | undefined): string | undefined {
  const text = path && readCredentialFile(path);
  if (text?.includes('-----BEGIN ') === false) throw new UserError(`${path} is not in PEM format`);
  return text;
}

export function formatBasicAuthorization(userAndPassword: string): string {
  return `Basic ${Buffer.from(userAndPassword).toString('base64')}`;
}

/** Sets `rejectUnauthorized` explicitly, so that NODE_TLS_REJECT_UNAUTHORIZED cannot disable verification. */
export function createTlsOptions({
  ca_file,
  cert_file,
  key_file,
}: TlsSettings): SecureContextOptions & { rejectUnauthorized: true } {
  return {
    ca: readPem(ca_file) ?? [...getCACertificates('default'), ...getCACertificates('system')],
    cert: readPem(cert_file),
    key: readPem(key_file),
    rejectUnauthorized: true,
  };
}
