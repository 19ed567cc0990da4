// Rebuilds the pinned roots from the lists of the Microsoft Trusted Root Program that the .NET SDK carries.
import { X509Certificate } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { hasStrongKey, ROOTS_FILE, type TrustedRoot } from '../../electron/agent/scanner/signature/trust-store.ts';
import { Certificate } from '../../electron/agent/scanner/signature/certificate.ts';
import { getPackagePath } from '../../electron/instance/paths.ts';

const TRUST_LIST_FILES = { code: 'codesignctl.pem', time: 'timestampctl.pem' } as const;
/** Authorities that the root programs dropped for backdating certificates. */
const DISTRUSTED_PATTERN = /WoSign|StartCom/;

/** `directory` is the SDK's `trustedroots`. */
export function writeTrustRoots(directory: string): void {
  const roots = new Map<string, TrustedRoot & { name: string }>();
  for (const purpose of ['code', 'time'] as const) {
    for (const pem of readFileSync(join(directory, TRUST_LIST_FILES[purpose]), 'utf8').match(
      /-----BEGIN[^]+?END CERTIFICATE-----/g,
    )!) {
      const { raw } = new X509Certificate(pem);
      const [root, certificate] = [Certificate.fromDer(raw), raw.toString('base64')];
      const purposes = [...(roots.get(certificate)?.purposes ?? []), purpose];
      if (hasStrongKey(root) && !DISTRUSTED_PATTERN.test(root.x509.subject))
        roots.set(certificate, { name: root.name, purposes, certificate });
    }
  }
  const lines = [...roots.values()].map((root) => JSON.stringify(root)).sort();
  const file = getPackagePath(...ROOTS_FILE);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, `[\n${lines.join(',\n')}\n]\n`);
  console.log(`Wrote ${roots.size} roots.`);
}
