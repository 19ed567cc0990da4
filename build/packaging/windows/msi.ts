import { hash, randomUUID } from 'node:crypto';
import { readdirSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { SERVICE_DESCRIPTION, APP_ID, SERVICE_MARKER } from '../../../electron/instance/paths.ts';
import { WINDOWS_SERVICE, formatWindowsArguments } from '../../../native/windows/service/manager.ts';
import {
  AGENT_RELATIVE_PATH,
  DESKTOP_EXECUTABLE,
  getOutputPath,
  getProductName,
  PUBLISHER,
  getSummary,
  getVersion,
  type Assembly,
} from '../release.ts';
import { runTool } from '../tools.ts';
import { signFile } from './authenticode.ts';

/** Must never change: Windows Installer uses it to identify all versions of both editions as one product. */
const UPGRADE_CODE = '7B0D6C52-3E0A-4F6B-9A57-51C4E7D2A8F1';
const APP_EXECUTABLE = `${DESKTOP_EXECUTABLE}.exe`;
const NODE_EXECUTABLE = `${AGENT_RELATIVE_PATH}/node.exe`;

function formatElement(name: string, attributes: Record<string, string | number>, ...children: string[]): string {
  const escapeXml = (value: string | number): string =>
    String(value).replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
  const attributeTexts = Object.entries(attributes).map(([key, value]) => ` ${key}="${escapeXml(value)}"`);
  return `<${name}${attributeTexts.join('')}>${children.join('')}</${name}>\n`;
}

const getElementId = (prefix: string, path: string): string => prefix + hash('md5', path);
const getComponentGuid = (path: string): string =>
  hash('md5', UPGRADE_CODE + path)
    .toUpperCase()
    .replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

function formatServiceElements(): string[] {
  const Name = WINDOWS_SERVICE;
  const Arguments = formatWindowsArguments(`[${getElementId('D', AGENT_RELATIVE_PATH)}]`);
  const serviceAttributes = { Type: 'ownProcess', Start: 'auto', ErrorControl: 'normal' };
  return [
    formatElement('ServiceInstall', {
      Id: Name,
      Name,
      DisplayName: Name,
      Description: SERVICE_DESCRIPTION,
      Arguments,
      ...serviceAttributes,
    }),
    formatElement('ServiceControl', {
      Id: Name,
      Name,
      Start: 'install',
      Stop: 'both',
      Remove: 'uninstall',
      Wait: 'yes',
    }),
  ];
}

/** The Start menu shortcut opens the window. The Run key starts the app with `--hidden`. */
function formatLauncherElements(assembly: Assembly): string[] {
  const Target = `[INSTALLDIR]${APP_EXECUTABLE}`;
  const runKey = { Root: 'HKLM', Key: 'Software\\Microsoft\\Windows\\CurrentVersion\\Run' };
  // Windows shows an app's notifications only under a name that is registered.
  const appIdKey = { Root: 'HKLM', Key: `Software\\Classes\\AppUserModelId\\${APP_ID}` };
  return [
    formatElement('Shortcut', {
      Id: 'Launcher',
      Directory: 'ProgramMenuFolder',
      Name: getProductName(assembly),
      Target,
    }),
    formatElement('RegistryValue', { ...runKey, Name: 'Picket', Type: 'string', Value: `"${Target}" --hidden` }),
    formatElement('RegistryValue', { ...appIdKey, Name: 'DisplayName', Type: 'string', Value: 'Picket' }),
  ];
}

function formatWixSource(assembly: Assembly): string {
  const components: string[] = [];
  const formatDirectoryContents = (directory: string): string[] =>
    readdirSync(directory, { withFileTypes: true }).map((entry) => {
      const absolutePath = join(directory, entry.name);
      const path = relative(assembly.directory, absolutePath);
      if (entry.isDirectory())
        return formatElement(
          'Directory',
          { Id: getElementId('D', path), Name: entry.name },
          ...formatDirectoryContents(absolutePath),
        );
      components.push(formatElement('ComponentRef', { Id: getElementId('C', path) }));
      return formatElement(
        'Component',
        { Id: getElementId('C', path), Guid: getComponentGuid(path), Win64: 'yes' },
        formatElement('File', { Id: getElementId('F', path), Name: entry.name, Source: path, KeyPath: 'yes' }),
        ...(path === NODE_EXECUTABLE
          ? formatServiceElements()
          : path === APP_EXECUTABLE
            ? formatLauncherElements(assembly)
            : []),
      );
    });
  const formatDirectory = (Id: string, Name: string, ...children: string[]): string =>
    formatElement('Directory', { Id, Name }, ...children);
  const directoryTree = formatDirectory(
    'TARGETDIR',
    'SourceDir',
    formatDirectory(
      'ProgramFiles64Folder',
      '.',
      formatDirectory('INSTALLDIR', 'Picket', ...formatDirectoryContents(assembly.directory)),
    ),
    formatDirectory(
      'CommonAppDataFolder',
      '.',
      formatDirectory('SharedData', 'Picket', formatDirectory('ServiceData', 'Service')),
    ),
    formatDirectory('ProgramMenuFolder', '.'),
  );
  const Version = getVersion(assembly).split('-')[0]!;
  const product = {
    Id: randomUUID().toUpperCase(),
    Name: getProductName(assembly),
    Manufacturer: PUBLISHER,
    Language: 1033,
  };
  return formatElement(
    'Wix',
    { xmlns: 'http://schemas.microsoft.com/wix/2006/wi' },
    formatElement(
      'Product',
      { ...product, Version, UpgradeCode: UPGRADE_CODE },
      formatElement('Package', {
        InstallerVersion: 500,
        Compressed: 'yes',
        InstallScope: 'perMachine',
        Description: getSummary(assembly),
      }),
      formatElement('Media', { Id: 1, Cabinet: 'picket.cab', EmbedCab: 'yes' }),
      formatElement('Property', { Id: 'ARPNOMODIFY', Value: 1 }),
      // wixl records no file versions, so an upgrade would take the installed node.exe for the newer one.
      formatElement('Property', { Id: 'REINSTALLMODE', Value: 'amus' }),
      formatElement(
        'Upgrade',
        { Id: UPGRADE_CODE },
        formatElement('UpgradeVersion', {
          Minimum: '0.0.0',
          IncludeMinimum: 'yes',
          Property: 'EARLIER',
        }),
        formatElement('UpgradeVersion', {
          Minimum: Version,
          IncludeMinimum: 'no',
          OnlyDetect: 'yes',
          Property: 'NEWER',
        }),
      ),
      formatElement('Condition', { Message: 'A newer version of Picket is installed.' }, 'Installed OR NOT NEWER'),
      directoryTree,
      formatElement('Feature', { Id: 'Picket', Level: 1 }, ...components),
      // Scheduled last, so that components common to both versions, such as the service and its marker file, are never
      // removed.
      formatElement(
        'InstallExecuteSequence',
        {},
        formatElement('RemoveExistingProducts', { After: 'InstallFinalize' }),
      ),
    ),
  );
}

/** SQL for what wixl does not support: adding the CLI to PATH, and removing the service's marker file on uninstall. */
function getExtraTableQueries(): string[] {
  const componentId = getElementId('C', NODE_EXECUTABLE);
  const insertSequenceSql = 'INSERT INTO `InstallExecuteSequence` (`Action`, `Sequence`) VALUES';
  return [
    'CREATE TABLE `Environment` (`Environment` CHAR(72) NOT NULL, `Name` CHAR(255) NOT NULL LOCALIZABLE, `Value` CHAR(255) LOCALIZABLE, `Component_` CHAR(72) NOT NULL PRIMARY KEY `Environment`)',
    `INSERT INTO \`Environment\` (\`Environment\`, \`Name\`, \`Value\`, \`Component_\`) VALUES ('Path', '=-*PATH', '[~];[${getElementId('D', `${AGENT_RELATIVE_PATH}/bin`)}]', '${componentId}')`,
    `${insertSequenceSql} ('RemoveEnvironmentStrings', 3300)`,
    `${insertSequenceSql} ('WriteEnvironmentStrings', 5200)`,
    `INSERT INTO \`RemoveFile\` (\`FileKey\`, \`Component_\`, \`FileName\`, \`DirProperty\`, \`InstallMode\`) VALUES ('Mark', '${componentId}', 'AGENT~1.SER|${SERVICE_MARKER}', 'ServiceData', 2)`,
  ];
}

const builtAssemblies = new WeakSet<Assembly>();

export function buildMsi(assembly: Assembly): string {
  const path = getOutputPath(assembly, '.msi');
  if (builtAssemblies.has(assembly)) return path;
  const wxsPath = `${assembly.directory}.wxs`;
  writeFileSync(wxsPath, formatWixSource(assembly));
  runTool('wixl', ['--arch', 'x64', '--output', path, wxsPath], { cwd: assembly.directory });
  runTool('msibuild', [path, ...getExtraTableQueries().flatMap((query) => ['-q', query])]);
  signFile(assembly, path);
  builtAssemblies.add(assembly);
  return path;
}
