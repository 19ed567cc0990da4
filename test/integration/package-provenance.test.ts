// Runs the real dpkg and rpm, each with a temporary package database.
import { execFile, execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { lockEtcForEachTest } from '../support/etc-lock.ts';
import { isConfined, isRoot, Sandbox } from '../support/sandbox.ts';

const execFileAsync = promisify(execFile);
const isInstalled = (program: string) => spawnSync(program, ['--version']).status === 0;

function createFile(path: string, content: string, mode = 0o644) {
  mkdirSync(dirname(path), { recursive: true, mode: 0o755 });
  writeFileSync(path, content, { mode });
}

function createDpkgFixture(sandbox: Sandbox) {
  const databaseDirectory = (sandbox.env.DPKG_ADMINDIR = join(sandbox.rootDirectory, 'dpkg'));
  for (const directory of ['info', 'updates']) mkdirSync(join(databaseDirectory, directory), { recursive: true });
  writeFileSync(join(databaseDirectory, 'status'), '');
  const runDpkg = (...args: string[]) =>
    execFileAsync('dpkg', [
      `--admindir=${databaseDirectory}`,
      '--force-not-root',
      '--force-bad-path',
      '--force-script-chrootless',
      `--log=${sandbox.rootDirectory}/dpkg.log`,
      ...args,
    ]);
  const installPackage = (version: number, files: Record<string, string>, script = '') => {
    const buildDirectory = join(sandbox.rootDirectory, `build-${version}`);
    for (const [path, content] of Object.entries(files)) createFile(join(buildDirectory, path), content);
    mkdirSync(join(buildDirectory, sandbox.integrityDirectory), { recursive: true });
    symlinkSync(`file-${version}`, join(buildDirectory, sandbox.integrityDirectory, 'current'));
    createFile(
      join(buildDirectory, 'DEBIAN/control'),
      `Package: demo\nVersion: ${version}\nArchitecture: all\nMaintainer: none\nDescription: test\n`,
    );
    createFile(
      join(buildDirectory, 'DEBIAN/conffiles'),
      Object.keys(files)
        .filter((path) => path.endsWith('.conf'))
        .map((path) => `${path}\n`)
        .join(''),
    );
    createFile(join(buildDirectory, 'DEBIAN/postinst'), `#!/bin/sh\nsleep 0.5\n${script}\n`, 0o755);
    execFileSync('dpkg-deb', ['--root-owner-group', '--build', buildDirectory, `${buildDirectory}.deb`]);
    return runDpkg('--install', `${buildDirectory}.deb`);
  };
  return { runDpkg, installPackage };
}

test.runIf(isInstalled('dpkg-deb'))(
  'an upgrade is one quiet notice, and tampering during it still alerts',
  async () => {
    const sandbox = new Sandbox();
    const resolvePath = (name: string) => join(sandbox.integrityDirectory, name);
    const { runDpkg, installPackage } = createDpkgFixture(sandbox);
    const createPackageFiles = (version: number) => ({
      ...Object.fromEntries(
        Array.from({ length: 200 }, (_, index) => [resolvePath(`file-${index}`), `${index} v${version}`]),
      ),
      [resolvePath('demo.conf')]: `version ${version}`,
      [resolvePath(`only-${version}/file`)]: '',
    });
    await installPackage(1, createPackageFiles(1));
    await sandbox.start();

    await installPackage(
      2,
      createPackageFiles(2),
      `echo planted > ${resolvePath('file-7')}; echo > ${resolvePath('stray')}; chmod u+s ${resolvePath('file-8')}`,
    );
    const listAlertedFiles = async () => (await sandbox.listAlerts('severity:>info')).map(({ file }) => file?.name);
    await expect
      .poll(async () => [...new Set(await listAlertedFiles())].sort((a, b) => a!.localeCompare(b!)))
      .toEqual(['file-7', 'file-8', 'stray']);
    await sandbox.waitForEvent('file:demo.conf update:demo');
    expect((await sandbox.listEvents('update:demo')).length).toBeGreaterThan(200);
    expect(await sandbox.listAlerts('severity:info')).toMatchObject([{ picket: { notified: false } }]);

    chmodSync(resolvePath('file-9'), 0o666);
    await sandbox.waitForAlert('file:file-9 severity:medium');
    const previousNames = await listAlertedFiles();
    await runDpkg('--purge', 'demo');
    await sandbox.waitForEvent('file:demo.conf action:deleted update:demo');
    expect(await listAlertedFiles()).toEqual(previousNames);
  },
);

describe.runIf(isInstalled('dpkg-deb') && isConfined && isRoot)('in /etc', () => {
  lockEtcForEachTest();

  test("a package's own cron job is quiet, and a job or key that its script adds is not", async () => {
    const sandbox = new Sandbox({ persistence: { enabled: true } });
    const home = (sandbox.env.HOME = join(sandbox.rootDirectory, 'home'));
    mkdirSync(join(home, '.ssh'), { recursive: true });
    const { runDpkg, installPackage } = createDpkgFixture(sandbox);
    mkdirSync('/etc/cron.d', { recursive: true });
    await sandbox.start();
    const script = `echo '@daily root /opt/extra' > /etc/cron.d/demo-extra; echo 'ssh-ed25519 AAAA vendor' > ${home}/.ssh/authorized_keys`;
    await installPackage(1, { '/etc/cron.d/demo-shipped': '@daily root /opt/demo\n' }, script);
    await sandbox.waitForEvent('file:demo-shipped update:demo');
    await sandbox.waitForAlert('file:demo-extra detector:persistence notified:true');
    await sandbox.waitForAlert('file:authorized_keys detector:persistence notified:true');
    expect(await sandbox.listAlerts('demo-shipped detector:persistence')).toEqual([]);
    await runDpkg('--remove', 'demo');
  });
});

test.runIf(isInstalled('rpmbuild'))("rpm's digests are honoured too", async () => {
  const sandbox = new Sandbox();
  const env = Object.assign(sandbox.env, {
    HOME: sandbox.rootDirectory,
    DPKG_ADMINDIR: join(sandbox.rootDirectory, 'none'),
  });
  createFile(
    join(sandbox.rootDirectory, '.rpmmacros'),
    `%_dbpath ${sandbox.rootDirectory}/rpm\n%_rpmlock_path ${sandbox.rootDirectory}/rpm/.rpm.lock\n%_tmppath ${sandbox.rootDirectory}\n`,
  );
  const installPackage = async (version: number) => {
    const spec = `Name: demo\nVersion: ${version}\nRelease: 1\nSummary: t\nLicense: MIT\nBuildArch: noarch\n%description\n%install
      mkdir -p %{buildroot}${sandbox.integrityDirectory}; echo ${version} > %{buildroot}${sandbox.integrityDirectory}/file\n%files\n${sandbox.integrityDirectory}/file\n`;
    createFile(join(sandbox.rootDirectory, 'demo.spec'), spec);
    await execFileAsync('rpmbuild', ['-bb', join(sandbox.rootDirectory, 'demo.spec')], { env });
    await execFileAsync(
      'rpm',
      ['--upgrade', '--nodeps', join(sandbox.rootDirectory, `rpmbuild/RPMS/noarch/demo-${version}-1.noarch.rpm`)],
      {
        env,
      },
    );
  };
  await installPackage(1);
  await sandbox.start();
  await installPackage(2);
  await sandbox.waitForEvent('file:file update:demo');
  expect(await sandbox.listAlerts('severity:>info')).toEqual([]);
  writeFileSync(join(sandbox.integrityDirectory, 'file'), 'tampered');
  await sandbox.waitForAlert('severity:medium');
});
