// `npm run package`: builds, signs and lists the installers. docs/developer/releasing.md describes it.
import { mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Argument, Command, Option } from 'commander';
import { UserError } from '../electron/common/errors.ts';
import { buildBundles } from './bundle.ts';
import { assembleEdition, resolveRuntime } from './packaging/assemble.ts';
import { prepareContent } from './packaging/content.ts';
import { signOutputDirectory } from './packaging/gpg.ts';
import { checkSigningKeys } from './packaging/keys.ts';
import { buildDeb } from './packaging/linux/deb.ts';
import { buildRpm } from './packaging/linux/rpm.ts';
import { buildDmg, buildPkg } from './packaging/macos/installers.ts';
import { EDITIONS, type Assembly, type Edition, type Platform, type Release } from './packaging/release.ts';
import { buildMsi } from './packaging/windows/msi.ts';
import { buildSetup } from './packaging/windows/setup.ts';

interface InstallerFormat {
  platform: Platform;
  editions: readonly Edition[];
  /** Returns the installer's path. */
  build(assembly: Assembly): string | Promise<string>;
}

const FORMATS: Record<string, InstallerFormat> = {
  deb: { platform: 'linux', editions: EDITIONS, build: buildDeb },
  rpm: { platform: 'linux', editions: EDITIONS, build: buildRpm },
  msi: { platform: 'win32', editions: EDITIONS, build: buildMsi },
  nsis: { platform: 'win32', editions: EDITIONS, build: buildSetup },
  dmg: { platform: 'darwin', editions: ['desktop'], build: buildDmg },
  pkg: { platform: 'darwin', editions: EDITIONS, build: buildPkg },
};
/** Pseudo-format: builds no installer, and indexes and signs those already in the output directory. */
const INDEX_FORMAT = 'index';

interface PackageOptions {
  edition?: Edition;
  release?: boolean;
  out: string;
  content?: string[];
  licence?: string[];
  windowsInputs?: string;
}

/** npm runs scripts in the package, but paths are relative to where the user typed them. */
const resolveUserPath = (path: string): string => resolve(process.env.INIT_CWD ?? '.', path);
const collectPaths = (path: string, previousPaths: string[] = []): string[] => [
  ...previousPaths,
  resolveUserPath(path),
];

async function buildInstallers(formats: InstallerFormat[], options: PackageOptions, release: Release): Promise<void> {
  const platforms = new Set(formats.map(({ platform }) => platform));
  const runtimes = [...platforms].map((platform) => resolveRuntime(platform, options.windowsInputs));
  const content = await prepareContent(options.content ?? [], options.licence ?? []);
  await buildBundles();
  for (const runtime of runtimes) {
    for (const edition of options.edition ? [options.edition] : EDITIONS) {
      const selectedFormats = formats.filter(
        ({ platform, editions }) => platform === runtime.platform && editions.includes(edition),
      );
      if (selectedFormats.length === 0) continue;
      const assembly = await assembleEdition(release, edition, runtime, content);
      for (const format of selectedFormats) console.log(await format.build(assembly));
    }
  }
}

async function main(names: string[], options: PackageOptions): Promise<void> {
  const requestedNames = names.length > 0 ? names : process.platform === 'darwin' ? ['dmg', 'pkg'] : ['deb'];
  const formats = Object.entries(FORMATS).flatMap(([name, format]) => (requestedNames.includes(name) ? [format] : []));
  if (options.release) checkSigningKeys(formats.length > 0 ? formats.map(({ platform }) => platform) : ['linux']);
  process.umask(0o022);
  mkdirSync(options.out, { recursive: true });
  const release: Release = {
    developmentTimestamp: options.release ? undefined : new Date().toISOString().replace(/\D/g, '').slice(0, 14),
    outputDirectory: options.out,
    workDirectory: mkdtempSync(join(tmpdir(), 'picket-package-')),
  };
  try {
    if (options.release && readdirSync(release.outputDirectory).some((name) => /[-~]dev\d/.test(name)))
      throw new UserError(
        `${release.outputDirectory} holds development builds. Empty it, or choose another folder with --out.`,
      );
    if (formats.length > 0) await buildInstallers(formats, options, release);
    signOutputDirectory(release);
  } finally {
    rmSync(release.workDirectory, { recursive: true, force: true });
  }
}

await new Command('npm run package --')
  .description('Builds installers: by default the debs, or on macOS the dmg and the pkgs.')
  .addArgument(new Argument('[format...]').choices([...Object.keys(FORMATS), INDEX_FORMAT]))
  .addOption(new Option('--edition <edition>', 'only this one').choices(EDITIONS))
  .option('--release', 'not a development build; needs the signing keys')
  .option('--out <folder>', 'where the installers go', resolveUserPath, resolve('release'))
  .option('--content <path>', 'a content pack to carry; can be repeated', collectPaths)
  .option('--licence <file>', 'the licence of each --content, in the same order', collectPaths)
  .option('--windows-inputs <folder>', 'holds node.exe, and node_modules with its native modules', resolveUserPath)
  .action(main)
  .parseAsync()
  .catch((error: unknown) => {
    console.error(error instanceof UserError ? error.message : error);
    process.exitCode = 2;
  });
