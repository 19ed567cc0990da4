import { sep } from 'node:path';
import picomatch from 'picomatch';
import { HOST_PLATFORM } from './host-platform.ts';

/** A relative pattern matches at any depth, and a directory pattern also matches all descendants. */
function toGlobs(pattern: string): string[] {
  const glob = pattern.replaceAll(sep, '/').replace(/^\.\/|(?<=.)\/+$/g, '');
  const anchoredGlob = /^(\/|\*\*\/|[a-z]:\/)/i.test(glob) ? glob : `**/${glob}`;
  return anchoredGlob.endsWith('/**') ? [anchoredGlob] : [anchoredGlob, `${anchoredGlob}/**`];
}

export function createPathMatcher(patterns: string[]): (path: string) => boolean {
  const { usesWindowsPaths } = HOST_PLATFORM;
  return picomatch(patterns.flatMap(toGlobs), {
    dot: true,
    windows: usesWindowsPaths,
    nocase: usesWindowsPaths,
    nonegate: true,
  });
}
