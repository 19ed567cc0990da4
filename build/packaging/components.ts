// An installer's third-party components, as a CycloneDX bill of materials and as licence texts.
import { hash, randomUUID } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  listFiles,
  readManifest,
  collectPackageDirectories,
  mapRuntimePackages,
} from '../../electron/agent/service/agent-files.ts';
import { getPackagePath } from '../../electron/instance/paths.ts';
import { UserError } from '../../electron/common/errors.ts';
import type { ShippedPack } from './content.ts';
import { getElectronVersion } from './desktop-app.ts';
import { getPackageName, PUBLISHER, getVersion, type Assembly } from './release.ts';

export interface Component {
  type: 'library' | 'platform' | 'framework' | 'data';
  name: string;
  version: string;
  purl?: string;
  /** An SPDX expression. */
  licence?: string;
  licenceText: string;
}

/** Some of these are development dependencies, because only the bundles need them. */
function findImportedPackages(directories: string[]): string[] {
  const sources = directories.flatMap((directory) =>
    listFiles(getPackagePath(directory))
      .filter((name) => /\.tsx?$/.test(name))
      .map((name) => readFileSync(getPackagePath(directory, name), 'utf8')),
  );
  const importPattern = /(?:^import (?!type )[^;']*|\bimport\()'((?:@[\w.-]+\/)?\w[\w.-]*)['/]/gm;
  const { optionalDependencies = {} } = readManifest(getPackagePath());
  return sources
    .flatMap((source) => Array.from(source.matchAll(importPattern), ([, name]) => name!))
    .filter((name) => name !== 'electron' && !(name in optionalDependencies));
}

function createLibraryComponent(directory: string): Component {
  const { name, version, license } = readManifest(directory);
  const licenceFiles = readdirSync(directory).filter((file) => /^(licen[cs]e|copying|notice)/i.test(file));
  return {
    type: 'library',
    name,
    version,
    purl: `pkg:npm/${name.replace('@', '%40')}@${version}`,
    licence: license,
    licenceText:
      licenceFiles.map((file) => readFileSync(join(directory, file), 'utf8')).join('\n') || `Licence: ${license}`,
  };
}

function createNodeComponent({ runtime, developmentTimestamp }: Assembly): Component {
  const licencePaths = ['LICENSE', '../LICENSE', '../share/doc/nodejs/LICENSE'];
  const licencePath = [runtime.nodePath, process.execPath]
    .flatMap((executablePath) => licencePaths.map((relativePath) => join(dirname(executablePath), relativePath)))
    .find(existsSync);
  // Another platform's Node binary cannot be run, so its version is read from the release URL embedded in it.
  const version =
    runtime.nodePath === process.execPath
      ? process.versions.node
      : /nodejs\.org\/download\/release\/v([\d.]+)/.exec(readFileSync(runtime.nodePath, 'latin1'))?.[1];
  if (!version) throw new UserError(`The version of ${runtime.nodePath} cannot be found.`);
  if (!licencePath && !developmentTimestamp)
    throw new UserError(`A release needs Node's LICENSE file beside ${runtime.nodePath}.`);
  const licenceText = licencePath
    ? readFileSync(licencePath, 'utf8')
    : `Licence: https://github.com/nodejs/node/blob/v${version}/LICENSE`;
  return { type: 'platform', name: 'node', version, purl: `pkg:generic/node@${version}`, licence: 'MIT', licenceText };
}

function createElectronComponent(): Component {
  const version = getElectronVersion();
  return {
    ...createLibraryComponent(getPackagePath('node_modules', 'electron')),
    type: 'framework',
    version,
    purl: `pkg:npm/electron@${version}`,
  };
}

export function listComponents(assembly: Assembly, content: ShippedPack[]): Component[] {
  const isDesktop = assembly.edition === 'desktop';
  const externalPackages = mapRuntimePackages(assembly.runtime);
  const bundledPackages = findImportedPackages(['electron', 'native', ...(isDesktop ? ['renderer'] : [])]).filter(
    (name) => ![...externalPackages.values()].includes(join(name)),
  );
  const directories = [
    ...collectPackageDirectories(bundledPackages, getPackagePath(), new Set(externalPackages.keys())),
  ];
  const libraries = new Map(directories.map(createLibraryComponent).map((component) => [component.purl, component]));
  return [
    createNodeComponent(assembly),
    ...(isDesktop ? [createElectronComponent()] : []),
    ...[...libraries.values()].sort((a, b) => a.name.localeCompare(b.name)),
    ...content.map(({ name, text, licence }): Component => ({
      type: 'data',
      name,
      version: hash('sha256', text),
      licenceText: licence,
    })),
  ];
}

export function formatSbom(assembly: Assembly, components: Component[]): string {
  const [name, version] = [getPackageName(assembly.edition), getVersion(assembly)];
  const sbomComponents = components.map(({ licence, licenceText, ...identity }) => ({
    ...identity,
    'bom-ref': identity.purl ?? identity.name,
    licenses: [licence ? { expression: licence } : { license: { name: 'Its own', text: { content: licenceText } } }],
  }));
  const sbom = {
    bomFormat: 'CycloneDX',
    specVersion: '1.5',
    serialNumber: `urn:uuid:${randomUUID()}`,
    version: 1,
    metadata: {
      timestamp: new Date().toISOString(),
      supplier: { name: PUBLISHER },
      component: { type: 'application', 'bom-ref': name, name, version, licenses: [{ expression: 'MIT' }] },
    },
    components: sbomComponents,
    dependencies: [{ ref: name, dependsOn: sbomComponents.map((component) => component['bom-ref']) }],
  };
  return `${JSON.stringify(sbom, undefined, 2)}\n`;
}

export function formatLicenceTexts(components: Component[]): string {
  return components
    .map(({ name, version, licenceText }) => `==== ${name} ${version}\n\n${licenceText.trim()}\n\n`)
    .join('');
}
