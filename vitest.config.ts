import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { defineConfig, type TestProjectInlineConfiguration } from 'vitest/config';

type ProjectOptions = NonNullable<TestProjectInlineConfiguration['test']>;

/** For the projects of `npm test`. */
const PARALLEL_OPTIONS: ProjectOptions = {
  // An integration test mostly waits for its agent, so one worker per core would leave the cores idle.
  maxWorkers: Math.min(3 * availableParallelism(), 12),
  // Vitest requires the same `maxWorkers` within a group.
  sequence: { groupOrder: 1 },
};

const INTEGRATION_OPTIONS: ProjectOptions = {
  ...PARALLEL_OPTIONS,
  // A worker loads each module once for all its files, so these tests cannot use `vi.mock`, as unit tests can.
  isolate: false,
  restoreMocks: true,
  // The tests start the agent and the CLI hundreds of times.
  env: { NODE_COMPILE_CACHE: join(import.meta.dirname, 'node_modules', '.cache', 'node-compile-cache') },
};

/** For the projects that share one X display, or start servers that use all of the host's CPU and memory. */
const SERIAL_OPTIONS: ProjectOptions = { fileParallelism: false };

function createProject(
  name: string,
  setupFiles: string[],
  timeoutMs: number,
  options: ProjectOptions = {},
): TestProjectInlineConfiguration {
  return {
    test: {
      name,
      include: [`test/${name}/**/*.test.ts`],
      globalSetup: setupFiles.map((file) => `test/support/${file}`),
      setupFiles: ['test/support/seed.ts'],
      testTimeout: timeoutMs,
      hookTimeout: timeoutMs,
      expect: { poll: { timeout: 20_000, interval: 50 } },
      maxWorkers: 2,
      ...options,
    },
  };
}

export default defineConfig({
  test: {
    projects: [
      createProject('unit', [], 60_000, PARALLEL_OPTIONS),
      createProject('integration', ['build.ts'], 120_000, INTEGRATION_OPTIONS),
      createProject('e2e', ['build.ts', 'desktop.ts'], 60_000, SERIAL_OPTIONS),
      createProject('wine', ['build.ts', 'wine-setup.ts'], 120_000),
      createProject('fleet', ['build.ts'], 240_000, SERIAL_OPTIONS),
      createProject('packages', [], 300_000, SERIAL_OPTIONS),
      createProject('npm', [], 1_200_000),
      createProject('data', ['build.ts'], 300_000),
    ],
  },
});
