// Two new network namespaces, connected only to each other by a veth pair.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';

export const HOST_ADDRESS = '10.77.0.1';
export const PEER_ADDRESS = '10.77.0.2';

async function createNamespace() {
  const namespaceProcess = spawn('unshare', ['--net', 'sh', '-c', 'echo; exec cat'], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  onTestFinished(() => void namespaceProcess.kill('SIGKILL'));
  await once(namespaceProcess.stdout, 'data');
  const commandPrefix = ['nsenter', `--net=/proc/${namespaceProcess.pid}/ns/net`];
  const buildNodeArguments = (script: string) => [...commandPrefix.slice(1), process.execPath, '-e', script];
  return {
    pid: namespaceProcess.pid!,
    /** Runs the command that follows it in this namespace. */
    commandPrefix: commandPrefix,
    runIpCommand: (command: string) =>
      execFileSync('nsenter', [...commandPrefix.slice(1), 'ip', ...command.split(' ')]),
    /** Runs a Node script and waits for its exit. */
    run: (script: string) => promisify(execFile)('nsenter', buildNodeArguments(script)),
    /** Starts a long-running Node script, and returns its PID after its first output. */
    async startServer(script: string) {
      const server = spawn('nsenter', buildNodeArguments(script), { stdio: ['ignore', 'pipe', 'inherit'] });
      onTestFinished(() => void server.kill('SIGKILL'));
      await once(server.stdout, 'data');
      return server.pid!;
    },
  };
}

export async function createNamespacePair() {
  const [host, peer] = [await createNamespace(), await createNamespace()];
  host.runIpCommand(`link add cable type veth peer name cable netns ${peer.pid}`);
  for (const [endpoint, address] of [
    [host, HOST_ADDRESS],
    [peer, PEER_ADDRESS],
  ] as const) {
    // prettier-ignore
    endpoint.runIpCommand(`address add ${address}/24 dev cable`);
    endpoint.runIpCommand('link set lo up');
    endpoint.runIpCommand('link set cable up');
  }
  return { host, peer };
}

export const createPortScanScript = (target: string) => `(async () => {
  for (let port = 1; port <= 200; port++) await new Promise((done) => net.connect(port, '${target}').on('error', done));
})()`;

export const LOGIN_SERVER_SCRIPT = `net.createServer((socket) => {
  socket.on('error', () => {}).write('login: ');
  socket.once('data', () => socket.end('Login incorrect\\n'));
}).listen(2200, () => console.log('ready'))`;

export const createBruteForceScript = (target: string) => `(async () => {
  for (let guess = 0; guess < 50; guess++) {
    const socket = net.connect(2200, '${target}').once('data', () => socket.write('test:wrong' + guess + '\\n'));
    await events.once(socket, 'close');
  }
})()`;

export const FILE_SERVER_SCRIPT = `http.createServer((_, response) => response.end(Buffer.alloc(50e6))).listen(8080, () => console.log('ready'))`;

export const createDownloadScript = (target: string) => `(async () => {
  for (let file = 0; file < 4; file++) await (await fetch('http://${target}:8080/')).arrayBuffer();
})()`;
