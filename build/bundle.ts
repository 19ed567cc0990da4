import { chmodSync, copyFileSync, rmSync } from 'node:fs';
import { build, type BuildOptions, type Plugin } from 'rolldown';
import { build as buildPages } from 'vite';
import { getBuiltInRules } from '../electron/agent/detectors/sigma/built-in-rules.ts';
import { getEntryPoint, getPackagePath } from '../electron/instance/paths.ts';

/** Native modules, and a library that only some platforms load. All other code is bundled, for a faster start. */
const EXTERNAL_MODULES = ['electron', 'better-sqlite3', /^systeminformation/];

const WASM_FILES = {
  'yara.wasm': '@virustotal/yara-x/pkg/yara_x_js_bg.wasm',
  'tfjs-backend-wasm.wasm': '@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm.wasm',
  'tfjs-backend-wasm-simd.wasm': '@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm-simd.wasm',
};

const parsedRulesPlugin: Plugin = {
  name: 'parsed-rules',
  load: {
    filter: { id: /built-in-rules\.ts$/ },
    handler: () =>
      `export const getBuiltInRules = () => JSON.parse(${JSON.stringify(JSON.stringify(getBuiltInRules()))});`,
  },
};

/** CommonJS, because Electron's preload needs it and Node loads it faster. */
function createBuildOptions(outputDirectory: string, input: Record<string, string>): BuildOptions {
  return {
    cwd: getPackagePath(),
    input,
    platform: 'node',
    external: EXTERNAL_MODULES,
    plugins: [parsedRulesPlugin],
    // The main process imports statically what `rpc-client.ts` loads on demand for the CLI.
    checks: { ineffectiveDynamicImport: outputDirectory !== 'electron' },
    // The app's tests run on Electron 25, which embeds Node 18.
    transform: { target: outputDirectory === 'electron' ? 'node18' : 'node26' },
    output: {
      dir: getPackagePath('dist', outputDirectory),
      format: 'cjs',
      entryFileNames: '[name].cjs',
      chunkFileNames: `part-${Object.keys(input)[0]}-[name].cjs`,
      dynamicImportInCjs: false,
      postBanner: ({ name, isEntry }) => (isEntry && name === 'picket' ? '#!/usr/bin/env node' : ''),
    },
  };
}

export async function buildBundles(): Promise<void> {
  rmSync(getPackagePath('dist'), { recursive: true, force: true });
  await build([
    createBuildOptions('node', { picket: 'electron/cli/picket.ts' }),
    createBuildOptions('node', { scanner: 'electron/agent/scanner/scanner-process.ts' }),
    createBuildOptions('node', { inspector: 'electron/agent/sensors/file/inspector-worker.ts' }),
    createBuildOptions('node', { trainer: 'electron/agent/detectors/anomaly/trainer-worker.ts' }),
    createBuildOptions('node', { compactor: 'electron/agent/store/segments/compactor-worker.ts' }),
    createBuildOptions('node', { etw: 'native/windows/etw/helper.ts' }),
    createBuildOptions('electron', { main: 'electron/main/main.ts' }),
    createBuildOptions('electron', { preload: 'electron/preload/preload.ts' }),
  ]);
  // The scanner process has no read permission for node_modules.
  for (const [name, source] of Object.entries(WASM_FILES))
    copyFileSync(getPackagePath('node_modules', source), getPackagePath('dist', 'node', name));
  chmodSync(getEntryPoint('picket'), 0o755);
  await buildPages({
    root: getPackagePath('renderer'),
    configFile: false,
    logLevel: 'error',
    mode: 'production',
    define: { 'process.env.NODE_ENV': '"production"' },
    oxc: { jsx: { development: false } },
    build: { outDir: getPackagePath('dist', 'renderer'), assetsInlineLimit: 0, modulePreload: false },
  });
}
