import { getOutputPath, getProductName, PUBLISHER, getVersion, type Assembly } from '../release.ts';
import { getAssetPath, runTool } from '../tools.ts';
import { signFile } from './authenticode.ts';
import { buildMsi } from './msi.ts';

/** It runs the MSI, so that both installers upgrade and remove each other. */
export function buildSetup(assembly: Assembly): string {
  const path = getOutputPath(assembly, '-setup.exe');
  const values = {
    MSI: buildMsi(assembly),
    OUT: path,
    NAME: getProductName(assembly),
    PUBLISHER,
    VERSION: getVersion(assembly).split('-')[0]!,
  };
  const defines = Object.entries(values).map(([name, value]) => `-D${name}=${value}`);
  runTool('makensis', ['-V2', '-WX', ...defines, getAssetPath('windows', 'setup.nsi')]);
  signFile(assembly, path);
  return path;
}
