// The models, roots, rules and indicators of the scanner process, from bundled files and installed packs.
import { readFileSync } from 'node:fs';
import { createLazyGetter } from '../../common/lazy.ts';
import { getPackagePath } from '../../instance/paths.ts';
import { parseLightGbm, type LightGbmModel } from '../../ml/lightgbm.ts';
import { Indicators } from '../content/indicators.ts';
import type { LoadedFile } from '../content/pack-format.ts';
import type { FamilyMatcher } from './families/matcher.ts';
import { PACK_KINDS } from './pack-kinds.ts';
import { decodeModel, decodeModelText, STACK_FILE } from './pe/model-file.ts';
import type { PeModel } from './pe/model.ts';
import { TrustStore, ROOTS_FILE, type TrustedRoot } from './signature/trust-store.ts';
import { readYaraEngine, YaraRules } from './yara.ts';

export interface ScannerResources {
  getStackModel: () => PeModel;
  getEmberModel: () => LightGbmModel | undefined;
  getTrustStore: () => TrustStore;
  indicators: Indicators;
  yara: YaraRules | undefined;
  families: FamilyMatcher | undefined;
  /** Whether YARA rules or indicators are installed, which also apply to non-executable files. */
  scansAllFiles: boolean;
}

export interface BundledResources {
  stack: Buffer;
  roots: Buffer;
  yaraEngine?: Buffer;
  matcher?: FamilyMatcher;
}

/** Separate from `loadScannerResources`, because these files may be unreadable after the scanner drops privileges. */
export function readBundledResources(includesYara: boolean): BundledResources {
  const [stack, roots] = [readFileSync(getPackagePath(...STACK_FILE)), readFileSync(getPackagePath(...ROOTS_FILE))];
  return { stack, roots, yaraEngine: includesYara ? readYaraEngine() : undefined };
}

/** Models are parsed lazily. Of two models of one kind, the last is used. */
export function loadScannerResources(
  { stack, roots, yaraEngine, matcher }: BundledResources,
  files: LoadedFile[],
): ScannerResources {
  const filterByKind = (packKind: keyof typeof PACK_KINDS): LoadedFile[] =>
    files.filter(({ kind }) => kind === PACK_KINDS[packKind]);
  const [rules, indicatorFiles] = [filterByKind('yara'), filterByKind('indicators')];
  const [emberFile, customStackFile] = [filterByKind('ember').at(-1), filterByKind('stack').at(-1)];
  const customRoots = filterByKind('authorities').map(({ text }): TrustedRoot => ({
    purposes: ['code', 'time'],
    certificate: text,
  }));
  return {
    getStackModel: createLazyGetter(() =>
      customStackFile ? decodeModelText(customStackFile.text) : decodeModel(stack),
    ),
    getEmberModel: createLazyGetter(() => emberFile && parseLightGbm(emberFile.text)),
    getTrustStore: createLazyGetter(
      () => new TrustStore([...(JSON.parse(roots.toString()) as TrustedRoot[]), ...customRoots]),
    ),
    indicators: new Indicators(indicatorFiles),
    yara: yaraEngine && new YaraRules(yaraEngine, rules),
    families: matcher?.loadSamples(filterByKind('families')),
    scansAllFiles: rules.length + indicatorFiles.length > 0,
  };
}
