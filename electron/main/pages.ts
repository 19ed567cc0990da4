// Serves the renderer's files from a dedicated origin, and denies all other requests and permissions.
import { readFile } from 'node:fs/promises';
import { extname } from 'node:path';
import { protocol, session } from 'electron';
import { getPackagePath } from '../instance/paths.ts';

export const PAGE_ORIGIN = 'picket://app/';

const CONTENT_TYPES: Record<string, string> = {
  '.html': 'text/html',
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.svg': 'image/svg+xml',
};

/** Must run before the app is ready. */
export function registerPageScheme(): void {
  protocol.registerSchemesAsPrivileged([{ scheme: 'picket', privileges: { standard: true, secure: true } }]);
}

export function servePages(): void {
  protocol.handle('picket', async ({ url }) => {
    const name = /^picket:\/\/app\/((?:assets\/)?[\w-]+\.\w+)$/.exec(url)?.[1];
    const contentType = name && CONTENT_TYPES[extname(name)];
    if (!contentType) return new Response(null, { status: 404 });
    return new Response(await readFile(getPackagePath('dist', 'renderer', name)), {
      headers: { 'content-type': contentType },
    });
  });
  const { defaultSession } = session;
  defaultSession.setPermissionRequestHandler((_contents, _permission, callback) => callback(false));
  defaultSession.webRequest.onBeforeRequest(({ url }, callback) => callback({ cancel: !url.startsWith(PAGE_ORIGIN) }));
  // The spell checker would download dictionaries.
  defaultSession.setSpellCheckerEnabled(false);
  defaultSession.setSpellCheckerLanguages([]);
}
