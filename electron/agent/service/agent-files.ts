// Lists and copies the files of a standalone agent, which needs neither a checkout nor npm.
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, sep } from 'node:path';
import { installFile } from '../../../native/common/install-file.ts';
import { HOST_PLATFORM } from '../../instance/host-platform.ts';
import { getAgentPath } from '../../instance/paths.ts';
import { SHIPPED_CONTENT_DIRECTORY } from './shipped-content.ts';

const AGENT_PATHS = ['package.json', 'LICENSE', 'dist/node', 'resources', 'native/linux/bpf/activity.bpf.o'];
/** The directory of licence notices, which exists only in installer builds. */
export const NOTICES_DIRECTORY = 'licences';
/** Needed only to compile a native module. */
const BUILD_ONLY_PACKAGE = 'node-addon-api';
const INCLUDED_FILE_PATTERN = /\.([cm]?js|json|node|wasm)$|(^|\/)licen[cs]e[^/]*$/i;
const EXCLUDED_PATH_PATTERN = /(^|\/)(node_modules|deps|vendor|docs?|tests?|musl_\w+)\//;

export interface Manifest {
  name: string;
  version: string;
  license?: string;
  dependencies?: Record<string, string>;
  optionalDependencies?: Record<string, string>;
}

export function readManifest(directory: string): Manifest {
  return JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8')) as Manifest;
}

/** Lists the files under `path`, relative to it and with forward slashes. Returns [''] if `path` is a file. */
export function listFiles(path: string): string[] {
  if (!statSync(path).isDirectory()) return [''];
  return readdirSync(path, { recursive: true, encoding: 'utf8' })
    .filter((name) => statSync(join(path, name), { throwIfNoEntry: false })?.isFile())
    .map((name) => name.replaceAll(sep, '/'))
    .sort();
}

/** Returns the directories of the packages `names` and their transitive dependencies, resolved from `baseDirectory`. */
export function collectPackageDirectories(
  names: string[],
  baseDirectory: string,
  packageDirectories = new Set<string>(),
): Set<string> {
  const { resolve } = createRequire(join(baseDirectory, 'package.json'));
  for (const name of names.filter((packageName) => packageName !== BUILD_ONLY_PACKAGE)) {
    const directory = resolve
      .paths(name)
      ?.map((parent) => join(parent, name))
      .find(existsSync);
    if (!directory || packageDirectories.has(directory)) continue;
    const { dependencies, optionalDependencies } = readManifest(directory);
    collectPackageDirectories(
      Object.keys({ ...dependencies, ...optionalDependencies }),
      directory,
      packageDirectories.add(directory),
    );
  }
  return packageDirectories;
}

/** The dependencies that the bundles load by name. The others are inside the bundles. */
function listUnbundledPackages(): string[] {
  const directory = getAgentPath('dist', 'node');
  const bundles = listFiles(directory)
    .filter((name) => name.endsWith('js'))
    .map((name) => readFileSync(join(directory, name), 'utf8'));
  const createImportPattern = (name: string): RegExp => new RegExp(`(require|import|resolve|\\))\\("${name}["/]`);
  return Object.keys(readManifest(getAgentPath()).dependencies ?? {}).filter((name) =>
    bundles.some((bundle) => createImportPattern(name).test(bundle)),
  );
}

function copyTree(source: string, target: string, shouldCopy: (name: string) => boolean = () => true): void {
  for (const name of listFiles(source).filter(shouldCopy))
    installFile(join(target, name), { from: join(source, name) });
}

export interface Runtime {
  platform: NodeJS.Platform;
  arch: string;
  nodePath: string;
  /** A directory whose node_modules contains the native modules for `nodePath`. */
  modulesDirectory: string;
}

export function getCurrentRuntime(): Runtime {
  return {
    platform: HOST_PLATFORM.nodePlatform,
    arch: process.arch,
    nodePath: process.execPath,
    modulesDirectory: getAgentPath(),
  };
}

/** Maps the source directory of each unbundled package to its relative path in the target's node_modules. */
export function mapRuntimePackages({ modulesDirectory }: Runtime): Map<string, string> {
  const packageDirectories = new Set<string>();
  for (const name of listUnbundledPackages())
    collectPackageDirectories(
      [name],
      existsSync(join(modulesDirectory, 'node_modules', name)) ? modulesDirectory : getAgentPath(),
      packageDirectories,
    );
  const marker = `node_modules${sep}`;
  const getTargetPath = (directory: string): string => {
    const parentPackage = [...packageDirectories].find((candidate) => directory.startsWith(join(candidate, marker)));
    return parentPackage
      ? join(getTargetPath(parentPackage), directory.slice(parentPackage.length))
      : directory.split(marker).at(-1)!;
  };
  return new Map([...packageDirectories].map((directory) => [directory, getTargetPath(directory)]));
}

export function copyAgent(target: string, runtime: Runtime): void {
  const { platform, arch, nodePath } = runtime;
  for (const relativePath of [
    ...AGENT_PATHS,
    ...[NOTICES_DIRECTORY, SHIPPED_CONTENT_DIRECTORY].filter((optionalPath) => existsSync(getAgentPath(optionalPath))),
  ])
    copyTree(getAgentPath(relativePath), join(target, relativePath));
  const matchesRuntime = (name: string): boolean =>
    !name.startsWith('prebuilds/') || name.includes(`/${platform}-${arch}`);
  for (const [directory, targetPath] of mapRuntimePackages(runtime))
    copyTree(
      directory,
      join(target, 'node_modules', targetPath),
      (name) => INCLUDED_FILE_PATTERN.test(name) && !EXCLUDED_PATH_PATTERN.test(name) && matchesRuntime(name),
    );

  if (platform === 'win32') {
    installFile(join(target, 'node.exe'), { from: nodePath });
    installFile(join(target, 'bin', 'picket.cmd'), '@"%~dp0..\\node.exe" "%~dp0..\\dist\\node\\picket.cjs" %*\r\n');
  } else {
    installFile(join(target, 'node'), { from: nodePath }, 0o755);
    const script =
      '#!/bin/sh\nlauncher=$(readlink -f "$0")\nagent=${launcher%/bin/picket}\nexec "$agent/node" "$agent/dist/node/picket.cjs" "$@"\n';
    installFile(join(target, 'bin', 'picket'), script, 0o755);
  }
}
