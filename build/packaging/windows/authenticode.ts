import { existsSync, mkdtempSync, copyFileSync, rmSync, writeFileSync } from 'node:fs';
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { listFiles } from '../../../electron/agent/service/agent-files.ts';
import { getProductName, type Assembly } from '../release.ts';
import { runTool } from '../tools.ts';

/** Signs a program or an MSI in place. Without a key, a development build stays unsigned. */
export function signFile(assembly: Assembly, path: string): void {
  const { env } = process;
  if (!env.PICKET_AUTHENTICODE_KEY) return;
  const directory = mkdtempSync(join(assembly.workDirectory, 'sign-'));
  // Secrets stay off the command line, where every user could read them.
  const writeSecretFile = (name: string, text: string): string => {
    writeFileSync(join(directory, name), text);
    return join(directory, name);
  };
  const resolvePemPath = (name: string, value = ''): string =>
    existsSync(value) || value.startsWith('pkcs11:') ? value : writeSecretFile(name, value);
  const options = {
    h: 'sha256',
    n: getProductName(assembly),
    certs: resolvePemPath('certificate', env.PICKET_AUTHENTICODE_CERTIFICATE),
    key: resolvePemPath('key', env.PICKET_AUTHENTICODE_KEY),
    readpass: env.PICKET_AUTHENTICODE_PASSWORD && writeSecretFile('password', env.PICKET_AUTHENTICODE_PASSWORD),
    pkcs11module: env.PICKET_PKCS11_MODULE,
    ts: env.PICKET_TIMESTAMP_URL,
    in: path,
    out: join(directory, 'signed'),
  };
  runTool('osslsigncode', [
    'sign',
    ...Object.entries(options).flatMap(([name, value]) => (value ? [`-${name}`, value] : [])),
  ]);
  copyFileSync(options.out, path);
  rmSync(directory, { recursive: true });
}

/** Application control blocks unsigned code. A binary that its vendor signed keeps that signature. */
export function signBinaries(assembly: Assembly): void {
  const signaturePath = join(assembly.workDirectory, 'signature');
  for (const name of listFiles(assembly.directory).filter((file) => /\.(exe|dll|node)$/i.test(file))) {
    const path = join(assembly.directory, name);
    rmSync(signaturePath, { force: true });
    if (spawnSync('osslsigncode', ['extract-signature', '-in', path, '-out', signaturePath]).status !== 0)
      signFile(assembly, path);
  }
}
