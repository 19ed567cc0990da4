// Extracts and runs the examples in the README and the docs.
import { execFile } from 'node:child_process';
import { globSync, readFileSync } from 'node:fs';
import { getPackagePath } from '../../electron/instance/paths.ts';

const docsPages = globSync('docs/**/*.md', { cwd: getPackagePath('.') }).map((path) => path.replaceAll('\\', '/'));
export const PAGES = ['README.md', ...docsPages.toSorted()];

export const readPage = (page: string) => readFileSync(getPackagePath(page), 'utf8');

export function extractCodeBlocks(page: string, language: string) {
  return [...readPage(page).matchAll(/^( *)```(\w*)\n([^]*?)^\1```/gm)]
    .filter((block) => block[2] === language)
    .map((block) => block[3]);
}

/** Returns the arguments of `picket` in the shell command `line`, or undefined if it does not run `picket`. */
export function parsePicketArguments(line: string) {
  const command = /(?:^|npx |sudo |\| )picket +([^|>#&]*)|command -v picket\)" ([^#]*)/.exec(line);
  const args = (command?.[1] ?? command?.[2])?.match(/"[^"]*"|'[^']*'|\S+/g);
  return args?.map((argument) => argument.replace(/^(["'])(.*)\1$/, '$2'));
}

export function extractCommands(page: string) {
  return extractCodeBlocks(page, 'sh')
    .flatMap((block) => block.replaceAll('\\\n', '').split('\n'))
    .map((line) => line.trim())
    .filter((line) => parsePicketArguments(line));
}

const REQUIRED_RESOURCES = {
  'content update': 'a download',
  fleet: 'a server',
  service: "the system's service manager",
};

/** Returns the external resource that `line` needs and the tests lack, if any. */
export function getMissingResource(line: string) {
  return Object.entries(REQUIRED_RESOURCES).find(([command]) =>
    parsePicketArguments(line)!.join(' ').startsWith(command),
  )?.[1];
}

/** Resolves to the error text, or undefined on success. Exit status 1 means a finding, not a failure. */
export function runExample(script: string, options: { cwd?: string; env?: NodeJS.ProcessEnv } = {}) {
  return new Promise<string | undefined>((resolve) =>
    execFile('bash', ['-o', 'pipefail', '-c', script], { ...options, timeout: 50_000 }, (error, _stdout, stderr) =>
      resolve(
        (error && error.code !== 1) || /^picket: |^error: |^ +at /m.test(stderr) ? stderr || error?.message : undefined,
      ),
    ),
  );
}
