import { X509Certificate } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { readPe } from '../../electron/agent/scanner/pe/pe-file.ts';
import { createInertPe, createMalwareLikePe } from '../support/samples.ts';
import { CliFixture, createDirectoryWithFiles } from '../support/scanning.ts';
import { CertificateAuthority, canSign } from '../support/signing.ts';

describe.runIf(canSign)('Authenticode, compared with osslsigncode', () => {
  let authority: CertificateAuthority;
  const CHAIN = ['Acme', 'Issuer'];

  beforeAll(() => {
    authority = new CertificateAuthority(mkdtempSync(join(tmpdir(), 'picket-signing-')))
      .issueCertificate('Root', 'authority')
      .issueCertificate('Issuer', 'authority', 'Root')
      .issueCertificate('Acme', 'code', 'Issuer')
      .issueCertificate('Clock', 'time', 'Root')
      .issueCertificate('Lapsed', 'code', 'Root', [2016, 2020])
      .issueCertificate('Website', 'web', 'Root')
      .issueCertificate('Forged', 'code', 'Acme')
      .issueCertificate('Loner', 'code')
      .issueCertificate('OwnClock', 'time');
  });
  afterAll(() => rmSync(authority.directory, { recursive: true }));

  async function createCliWithTrustedRoot() {
    const cli = new CliFixture();
    await cli.runCli('content', 'add', authority.getCertificatePath('Root'));
    return cli;
  }

  function flipBit(file: Buffer, offset: number) {
    const copy = Buffer.from(file);
    copy[offset] ^= 1;
    return copy;
  }

  /** Returns a different PE file of the same length that carries the signature of `signedFile`. */
  function transplantSignature(signedFile: Buffer) {
    const otherFile = createInertPe({ headers: { MinorLinkerVersion: 41 } });
    const entryOffset = readPe(signedFile).image.tables.directoriesOffset + 32;
    signedFile.copy(otherFile, entryOffset, entryOffset, entryOffset + 8);
    return Buffer.concat([otherFile, signedFile.subarray(otherFile.length)]);
  }

  test('each kind of signature gets its status, and is trusted exactly when osslsigncode accepts it', async () => {
    const signedFile = authority.signExecutable(createInertPe(), CHAIN);
    const cases: Record<string, [Buffer, string | undefined, string]> = {
      valid: [signedFile, 'trusted', 'clean'],
      narrow: [
        authority.signExecutable(createInertPe({ wide: false, padding: 3 }), CHAIN, { digest: 'sha1' }),
        'trusted',
        'clean',
      ],
      nested: [
        authority.signExecutable(authority.signExecutable(createInertPe(), ['Loner']), CHAIN, { nest: true }),
        'trusted',
        'clean',
      ],
      stamped: [
        authority.signExecutable(createInertPe(), ['Lapsed'], { timestamp: ['Clock', 2018] }),
        'trusted',
        'clean',
      ],
      stampedLate: [
        authority.signExecutable(createInertPe(), ['Lapsed'], { timestamp: ['Clock', 2022] }),
        'expired',
        'clean',
      ],
      backdated: [
        authority.signExecutable(createInertPe(), ['Lapsed'], { timestamp: ['OwnClock', 2018] }),
        'expired',
        'clean',
      ],
      expired: [authority.signExecutable(createInertPe(), ['Lapsed']), 'expired', 'clean'],
      selfSigned: [authority.signExecutable(createInertPe(), ['Loner']), 'self-signed', 'clean'],
      noChain: [authority.signExecutable(createInertPe(), ['Acme']), 'untrusted', 'clean'],
      wrongPurpose: [authority.signExecutable(createInertPe(), ['Website']), 'untrusted', 'clean'],
      issuedByLeaf: [authority.signExecutable(createInertPe(), ['Forged', ...CHAIN]), 'untrusted', 'clean'],
      altered: [flipBit(signedFile, 0x2000), 'altered', 'suspicious'],
      appended: [Buffer.concat([signedFile, Buffer.alloc(8)]), 'altered', 'suspicious'],
      copied: [transplantSignature(signedFile), 'altered', 'suspicious'],
      broken: [flipBit(signedFile, signedFile.length - 30), 'invalid', 'suspicious'],
      unsigned: [createInertPe(), undefined, 'clean'],
    };
    const directory = createDirectoryWithFiles(
      Object.fromEntries(Object.entries(cases).map(([name, [file]]) => [name, file])),
    );
    const results = await (await createCliWithTrustedRoot()).scanPaths(directory);
    for (const [name, [, status, verdict]] of Object.entries(cases)) {
      const { file, picket } = results[name];
      expect([name, file.code_signature?.status, picket.verdict]).toEqual([name, status, verdict]);
      expect([name, authority.isAcceptedByOsslsigncode(file.path, 'Root')]).toEqual([name, status === 'trusted']);
    }
    expect(results.stamped.file.code_signature).toMatchObject({
      subject_name: 'Lapsed',
      timestamp: '2018-06-01T00:00:00.000Z',
    });
  });

  test('only a verified publisher earns trust or can be allowed, and a listed certificate loses both', async () => {
    const directory = createDirectoryWithFiles({
      real: authority.signExecutable(createMalwareLikePe(), CHAIN),
      claimed: authority.signExecutable(createMalwareLikePe(), ['Loner']),
    });
    expect(await new CliFixture().getVerdicts(directory)).toEqual({ real: 'malicious', claimed: 'malicious' });
    const cli = await createCliWithTrustedRoot();
    expect((await cli.runCli('scan', directory)).stdout).toMatch(
      /malicious .*claimed\n[^]*suspicious .*real {2}\(Acme\)/,
    );
    cli.writeSettings({ scan: { allow: { publishers: ['acme', 'Loner'] } } });
    expect(await cli.getVerdicts(directory)).toEqual({ real: 'clean', claimed: 'malicious' });
    await cli.addContent(
      'revoked.txt',
      new X509Certificate(readFileSync(authority.getCertificatePath('Acme'))).fingerprint256.replaceAll(':', ''),
    );
    expect((await cli.scanPaths(directory)).real.picket).toMatchObject({ verdict: 'malicious', indicator: 'revoked' });
  });

  test('a root in a content directory is not trusted', async () => {
    const { status, stderr } = await new CliFixture().runCli(
      'content',
      'add',
      createDirectoryWithFiles({ 'root.pem': readFileSync(authority.getCertificatePath('Root')) }),
    );
    expect([status, stderr]).toEqual([2, expect.stringContaining('Nothing was added')]);
  });
});
