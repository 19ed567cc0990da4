// Creates temporary certificate authorities with openssl, and signs files with osslsigncode.
import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const canSign = ['openssl', 'osslsigncode'].every((tool) => !spawnSync(tool, ['--version']).error);

const EXTENSIONS = {
  authority: 'basicConstraints=critical,CA:TRUE\nkeyUsage=critical,keyCertSign',
  code: 'basicConstraints=CA:FALSE\nkeyUsage=digitalSignature\nextendedKeyUsage=codeSigning',
  web: 'basicConstraints=CA:FALSE\nextendedKeyUsage=serverAuth',
  time: 'basicConstraints=CA:FALSE\nkeyUsage=digitalSignature\nextendedKeyUsage=critical,timeStamping',
};
const CA_CONFIG = `[ca]\ndefault_ca=d\n[d]\ndatabase=index\nnew_certs_dir=.\nrand_serial=yes\ndefault_md=sha256\npolicy=p\nunique_subject=no\n[p]\ncommonName=supplied\n`;

export class CertificateAuthority {
  constructor(readonly directory: string) {
    writeFileSync(join(directory, 'ca.cnf'), CA_CONFIG);
    writeFileSync(join(directory, 'index'), '');
  }

  getCertificatePath(name: string) {
    return join(this.directory, `${name}.pem`);
  }

  /** Without `issuer`, the certificate is self-signed. */
  issueCertificate(name: string, kind: keyof typeof EXTENSIONS, issuer?: string, [startYear, endYear] = [2015, 2090]) {
    writeFileSync(join(this.directory, 'ext'), EXTENSIONS[kind]);
    this.run(
      'openssl',
      'req',
      '-newkey',
      'rsa:2048',
      '-nodes',
      '-keyout',
      `${name}.key`,
      '-subj',
      `/CN=${name}`,
      '-out',
      'csr',
    );
    const signerArguments = issuer
      ? ['-cert', `${issuer}.pem`, '-keyfile', `${issuer}.key`]
      : ['-selfsign', '-keyfile', `${name}.key`];
    const dateArguments = ['-startdate', `${startYear}0101000000Z`, '-enddate', `${endYear}0101000000Z`];
    this.run(
      'openssl',
      'ca',
      '-batch',
      '-notext',
      '-config',
      'ca.cnf',
      '-extfile',
      'ext',
      '-in',
      'csr',
      '-out',
      `${name}.pem`,
      ...signerArguments,
      ...dateArguments,
    );
    return this;
  }

  /** `chain` starts with the signer. `timestamp` is a timestamping certificate and a year. */
  signExecutable(
    program: Buffer,
    chain: string[],
    {
      timestamp,
      digest = 'sha256',
      nest = false,
    }: { timestamp?: [string, number]; digest?: string; nest?: boolean } = {},
  ) {
    writeFileSync(join(this.directory, 'in'), program);
    writeFileSync(
      join(this.directory, 'chain'),
      chain.map((name) => readFileSync(this.getCertificatePath(name), 'utf8')).join(''),
    );
    const timestampArguments = timestamp
      ? [
          '-TSA-certs',
          `${timestamp[0]}.pem`,
          '-TSA-key',
          `${timestamp[0]}.key`,
          '-TSA-time',
          String(Date.UTC(timestamp[1], 5) / 1000),
        ]
      : [];
    this.run('rm', '-f', 'out');
    this.run(
      'osslsigncode',
      'sign',
      '-h',
      digest,
      '-certs',
      'chain',
      '-key',
      `${chain[0]}.key`,
      ...timestampArguments,
      ...(nest ? ['-nest'] : []),
      '-in',
      'in',
      '-out',
      'out',
    );
    return readFileSync(join(this.directory, 'out'));
  }

  /** The certificates have no CRL distribution point, so osslsigncode makes no network request. */
  isAcceptedByOsslsigncode(path: string, rootName: string) {
    return (
      spawnSync('osslsigncode', [
        'verify',
        '-CAfile',
        this.getCertificatePath(rootName),
        '-TSA-CAfile',
        this.getCertificatePath(rootName),
        '-in',
        path,
      ]).status === 0
    );
  }

  private run(program: string, ...args: string[]) {
    execFileSync(program, args, { cwd: this.directory, stdio: 'pipe' });
  }
}
