import { execFileSync } from 'node:child_process';

// Builds in a child process, so that the test runner's NODE_ENV does not reach the bundles.
export function setup() {
  execFileSync(process.execPath, ['--import', 'tsx', 'build/build.ts'], {
    stdio: 'inherit',
    env: { ...process.env, NODE_ENV: 'production' },
  });
}
