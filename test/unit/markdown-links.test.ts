import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { getPackagePath } from '../../electron/instance/paths.ts';

const PAGES = globSync(['*.md', '{docs,resources,.github}/**/*.md'], { cwd: getPackagePath('.') });

const readProse = (path: string) => readFileSync(path, 'utf8').replaceAll(/^ *```[^]*?^ *```/gm, '');

/** Returns the anchors that GitHub generates for the headings of the Markdown file at `path`. */
function listAnchors(path: string) {
  return Array.from(readProse(path).matchAll(/^#+ (.*)/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
}

/** Returns whether the relative `link` in the file at `pagePath` names an existing file and, if given, heading. */
function isValidLink(pagePath: string, link: string) {
  const [relativePath, anchor] = link.split('#');
  const targetPath = relativePath ? resolve(dirname(pagePath), decodeURI(relativePath)) : pagePath;
  return existsSync(targetPath) && (!anchor || !targetPath.endsWith('.md') || listAnchors(targetPath).includes(anchor));
}

test.each(PAGES)('every relative link and anchor in %s resolves', (page) => {
  const pagePath = getPackagePath(page);
  const prose = readProse(pagePath).replaceAll(/`[^`\n]*`/g, '');
  const links = Array.from(prose.matchAll(/\]\((?![a-z]+:)([^)\s]+)/g), ([, link]) => link);
  expect(links.filter((link) => !isValidLink(pagePath, link))).toEqual([]);
});

test('a link to a missing file or heading is invalid', () => {
  const links = ['LICENSE', '#limits', 'docs/user/history.md#search', 'missing.md', 'docs/user/history.md#missing'];
  const invalidLinks = links.filter((link) => !isValidLink(getPackagePath('README.md'), link));
  expect(invalidLinks).toEqual(['missing.md', 'docs/user/history.md#missing']);
});
