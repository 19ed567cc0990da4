import { defineConfig, type OxlintOverride } from 'oxlint';

/** The directories of `electron/agent`, highest first. Each imports only from the layers below its own. */
const AGENT_LAYERS = [
  ['selftest', 'robustness'],
  ['rpc'],
  ['runtime'],
  ['history', 'replay', 'service', 'updater'],
  ['response'],
  ['sensors', 'forwarding', 'pack-import'],
  ['pipeline'],
  ['incidents'],
  ['detectors'],
  ['scanner'],
  ['content', 'http'],
  ['store'],
  ['config'],
  ['redaction'],
  ['core'],
];

const SHARED = ['electron/common', 'electron/protocol'];
const BELOW_AGENT = [...SHARED, 'electron/ml', 'electron/instance', 'native'];
/** Each top-level directory, and the others that it may import. */
const ALLOWED_IMPORTS: Record<string, string[]> = {
  'electron/common': [],
  'electron/ml': [],
  'electron/protocol': ['electron/common'],
  'electron/instance': SHARED,
  native: [...SHARED, 'electron/instance'],
  'electron/agent': BELOW_AGENT,
  'electron/cli': [...BELOW_AGENT, 'electron/agent'],
  'electron/main': [...SHARED, 'electron/instance'],
  'electron/preload': SHARED,
  renderer: SHARED,
  lab: [...BELOW_AGENT, 'electron/agent', 'electron/cli', 'build'],
  build: [...BELOW_AGENT, 'electron/agent', 'electron/cli', 'lab'],
};
const WITHOUT_IO = [...SHARED, 'electron/ml', 'renderer'];
const WITH_ELECTRON = ['electron/main', 'electron/preload'];
const DIRECTION_MESSAGE = 'Imports point down the layers: see docs/developer/architecture.md.';
const PLATFORM_MESSAGE = 'Use getPlatform() from native/platform.ts, or a flag of HOST_PLATFORM.';
const WITHOUT_BACK_ENDS = ['electron/agent', 'electron/cli'];

function restrictImports(directory: string, files = `${directory}/**`, agentPaths: string[] = []): OxlintOverride {
  const forbiddenPaths = [...Object.keys(ALLOWED_IMPORTS), 'test']
    .filter((other) => other !== directory && !ALLOWED_IMPORTS[directory]!.includes(other))
    .map((other) => `${other.replace('electron/', '(electron/)?')}/`);
  const patterns = [
    { regex: `^(\\.\\./)+(${[...forbiddenPaths, ...agentPaths].join('|')})`, message: DIRECTION_MESSAGE },
  ];
  if (WITHOUT_IO.includes(directory)) patterns.push({ regex: '^node:', message: 'This code does no I/O.' });
  if (!WITH_ELECTRON.includes(directory))
    patterns.push({ regex: '^electron$', message: 'Only electron/main and electron/preload use Electron.' });
  if (WITHOUT_BACK_ENDS.includes(directory))
    patterns.push({ regex: '^(\\.\\./)+native/(linux|windows|macos|portable)/', message: PLATFORM_MESSAGE });
  const paths = ['node:os', 'node:process'].map((name) => ({
    name,
    importNames: ['platform', 'default'],
    message: PLATFORM_MESSAGE,
  }));
  return { files: [files], rules: { 'no-restricted-imports': ['error', { patterns, paths }] } };
}

function restrictAgentLayer(layer: string[], index: number): OxlintOverride[] {
  return layer.map((directory) => {
    const forbiddenDirectories = AGENT_LAYERS.slice(0, index + 1)
      .flat()
      .filter((other) => other !== directory);
    const agentPaths = ['agent\\.ts', ...forbiddenDirectories.map((other) => `${other}/`)];
    return restrictImports('electron/agent', `electron/agent/${directory}/**`, agentPaths);
  });
}

export default defineConfig({
  plugins: ['typescript', 'unicorn', 'oxc', 'import', 'react', 'vitest'],
  categories: { correctness: 'error' },
  rules: {
    'react/incompatible-library': 'off',
    eqeqeq: 'error',
    'no-eval': 'error',
    'no-restricted-properties': ['error', { object: 'process', property: 'platform', message: PLATFORM_MESSAGE }],
    'prefer-const': 'error',
    'import/no-cycle': ['error', { ignoreTypes: false }],
    'react/no-danger': 'error',
    'react/rules-of-hooks': 'error',
    'typescript/no-explicit-any': 'error',
    'typescript/no-misused-promises': 'error',
    'typescript/consistent-type-imports': 'error',
    'unicorn/prefer-node-protocol': 'error',
    'typescript/explicit-function-return-type': ['error', { allowExpressions: true }],
  },
  overrides: [
    ...Object.keys(ALLOWED_IMPORTS).map((directory) => restrictImports(directory)),
    ...AGENT_LAYERS.flatMap(restrictAgentLayer),
    {
      files: ['electron/instance/host-platform.ts', 'electron/main/**', 'build/**', 'test/**'],
      rules: { 'no-restricted-properties': 'off' },
    },
    { files: ['test/**'], rules: { 'typescript/explicit-function-return-type': 'off' } },
    { files: ['test/support/**'], rules: { 'vitest/no-standalone-expect': 'off' } },
  ],
});
