// The policy's permissions and the system's proxy, through Windows's own calls under Wine.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { encodeUint32 } from '../../native/windows/system.ts';
import { serveFiles } from '../support/file-server.ts';
import { createTemporaryDirectory } from '../support/temporary-directory.ts';

const NODE_PATH = 'C:\\picket\\node.exe';
const PICKET_COMMAND = [NODE_PATH, 'C:\\picket\\dist\\node\\picket.cjs', '--data', 'C:\\managed-data'];
const CONNECTIONS_KEY = 'HKCU\\Software\\Microsoft\\Windows\\CurrentVersion\\Internet Settings\\Connections';

async function runWineCommand(command: string[]) {
  const outputPath = join(createTemporaryDirectory(), 'output');
  const descriptor = openSync(outputPath, 'w');
  const child = spawn('wine', command, { stdio: ['ignore', descriptor, descriptor] });
  closeSync(descriptor);
  await once(child, 'exit');
  return readFileSync(outputPath, 'utf8');
}

// Wine stores no ACLs, so the current user owns every file.
test('a policy owned by a user is not trusted', async () => {
  const directory = join(process.env.WINEPREFIX!, 'drive_c', 'managed', 'Picket');
  mkdirSync(directory, { recursive: true });
  writeFileSync(join(directory, 'policy.yaml'), 'allow:\r\n  pause: false\r\n');
  const output = await runWineCommand([
    'cmd',
    '/c',
    ['set', 'ProgramData=C:\\managed&&', ...PICKET_COMMAND, 'policy'].join(' '),
  ]);
  expect(output).toMatch(/not trusted, because \w+ can change C:\\managed\\Picket\\policy.yaml/);
});

test("an update goes through the user's proxy", async () => {
  const statusCodes: number[] = [];
  const proxy = new URL(await serveFiles({}, statusCodes)).host;
  const encodedStrings = [proxy, '<local>', ''].flatMap((text) => [encodeUint32(text.length), Buffer.from(text)]);
  const settings = Buffer.concat([
    encodeUint32(0x46),
    encodeUint32(0),
    encodeUint32(3),
    ...encodedStrings,
    Buffer.alloc(32),
  ]).toString('hex');
  await runWineCommand([
    'reg',
    'add',
    CONNECTIONS_KEY,
    '/v',
    'DefaultConnectionSettings',
    '/t',
    'REG_BINARY',
    '/d',
    settings,
    '/f',
  ]);
  onTestFinished(async () => {
    await runWineCommand(['reg', 'delete', CONNECTIONS_KEY, '/f']);
  });
  const output = await runWineCommand([
    ...PICKET_COMMAND,
    'content',
    'update',
    'sigmahq',
    '--mirror',
    'http://mirror.invalid',
  ]);
  expect([output, statusCodes]).toEqual([expect.stringContaining('404'), [404]]);
});
