import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { ProcessTreeController } from '../../../electron/agent/response/process-tree.ts';
import { countUnwatchedHomes, getHostInfo } from '../../../electron/agent/config/host-info.ts';
import type { FileEntry } from '../../../electron/agent/core/file-entry.ts';
import { getSystemProxies } from '../../../electron/agent/http/system-proxy.ts';
import { getVerifiedSigner } from '../../../electron/agent/sensors/provenance/provenance.ts';
import { installService, removeService } from '../../../electron/agent/service/install.ts';
import { prepareServiceDirectory } from '../../../electron/agent/service/service-directory.ts';
import { getPlatformDescription, PLATFORM_DESCRIPTIONS } from '../../../electron/instance/host-platform.ts';
import { locateInstance } from '../../../electron/instance/paths.ts';
import { createLinuxPlatform } from '../../../native/linux/index.ts';
import { createMacPlatform } from '../../../native/macos/index.ts';
import { getPlatform, type Accounts, type Platform, type ServiceManager } from '../../../native/platform.ts';
import { createWindowsPlatform } from '../../../native/windows/index.ts';
import { createTemporaryDirectory } from '../../support/temporary-directory.ts';

/** A Windows platform with fake accounts and a fake service manager, which runs on any host. */
function createFakePlatform(accounts: Partial<Accounts>, overrides: Partial<ServiceManager> = {}) {
  const windows = createWindowsPlatform();
  const serviceManager = {
    directory: join(createTemporaryDirectory(), 'service'),
    getRegistrationSource: () => undefined,
    registerService: vi.fn<() => void>(),
    unregisterService: vi.fn<() => void>(),
    secureDataDirectory: vi.fn<() => void>(),
    connectReporter: async () => undefined,
    ...overrides,
  };
  const platform: Platform = {
    ...windows,
    accounts: { ...windows.accounts, isAdministrator: () => true, ...accounts },
    loadServiceManager: async () => serviceManager,
  };
  return { platform, serviceManager };
}

describe('platform selection', () => {
  test('getPlatform returns one object for the host', () => {
    expect(getPlatform().nodePlatform).toBe(process.platform);
    expect(getPlatform()).toBe(getPlatform());
  });

  test('an unsupported system is rejected by name', () => {
    expect(() => getPlatformDescription('aix')).toThrow('Unsupported platform "aix"');
  });

  test.each([
    [createLinuxPlatform, false, ['procfs', 'ebpf', 'procfs', 'packet socket']],
    [createLinuxPlatform, true, ['procfs', 'ebpf', 'procfs', 'libpcap']],
    [createWindowsPlatform, false, ['ntapi', 'etw', 'iphlpapi', 'Npcap']],
    [createWindowsPlatform, true, ['systeminformation', 'etw', 'systeminformation', 'Npcap']],
    [createMacPlatform, false, ['systeminformation', 'eslogger', 'systeminformation', 'libpcap']],
  ])('%o with isPortable %s selects its back ends without a system call', (createPlatform, isPortable, expected) => {
    const platform = createPlatform();
    expect([
      platform.createProcessLister(isPortable).backend,
      platform.createTracer('id', true).backend,
      platform.createSocketLister(isPortable).backend,
      platform.createPacketSource(isPortable).name,
    ]).toEqual(expected);
  });

  test.each([
    ['linux', '/home/ann', ['/home/ann/.local/share/picket', '/var/lib/picket', '/etc/picket/policy.yaml']],
    [
      'windows',
      'C:\\Users\\ann',
      [
        'C:\\Users\\ann\\AppData\\Local\\Picket',
        'C:\\ProgramData\\Picket\\Service',
        'C:\\ProgramData\\Picket\\policy.yaml',
      ],
    ],
    [
      'macos',
      '/Users/ann',
      [
        '/Users/ann/Library/Application Support/Picket',
        '/Library/Application Support/Picket/Service',
        '/Library/Application Support/Picket/policy.yaml',
      ],
    ],
  ] as const)(
    'the default paths on %s are the documented ones',
    (os, homeDirectory, [userData, serviceData, policy]) => {
      expect(PLATFORM_DESCRIPTIONS[os].getDefaultPaths({}, homeDirectory)).toEqual({ userData, serviceData, policy });
    },
  );
});

describe('components with a fake platform', () => {
  test('a non-administrator cannot install the service, and is told how to elevate', async () => {
    const { platform, serviceManager } = createFakePlatform({ isAdministrator: () => false });
    await expect(installService(platform)).rejects.toThrow('install the service. Use an elevated terminal.');
    expect(serviceManager.registerService).not.toHaveBeenCalled();
  });

  test("an installer's service stays registered", async () => {
    const { platform, serviceManager } = createFakePlatform({}, { getRegistrationSource: () => 'installer' });
    await expect(removeService(platform)).rejects.toThrow('An installer set up this service');
    expect(serviceManager.unregisterService).not.toHaveBeenCalled();
  });

  test('a data directory is marked as a service only after it is secured', async () => {
    const instance = locateInstance({ data: createTemporaryDirectory() });
    const secureDataDirectory = vi.fn<() => void>().mockImplementationOnce(() => {
      throw new Error('an ordinary user owns it');
    });
    const { platform } = createFakePlatform({}, { secureDataDirectory });
    await expect(prepareServiceDirectory(instance, platform)).rejects.toThrow('an ordinary user owns it');
    expect(existsSync(instance.serviceMarker)).toBe(false);
    await prepareServiceDirectory(instance, platform);
    expect(existsSync(instance.serviceMarker)).toBe(true);
  });

  test('home directories past the limit are counted, not watched', () => {
    const homes = Array.from({ length: 503 }, (_, index) => `C:\\Users\\user${index}`);
    const { platform } = createFakePlatform({ listHomeDirectories: () => homes });
    expect(getHostInfo(platform)).toMatchObject({ platform: 'win32', homes: [homedir(), ...homes.slice(0, 500)] });
    expect(countUnwatchedHomes(platform)).toBe(3);
  });

  test("proxy variables take precedence over the system's settings", async () => {
    const platform = { readSystemProxies: async () => ({ https: 'system:8080', bypass: [] }) };
    expect((await getSystemProxies(platform, {})).https).toBe('system:8080');
    expect((await getSystemProxies(platform, { HTTPS_PROXY: 'inherited:3128' })).https).toBe('inherited:3128');
  });

  test("a signer is looked up only for the system's executable format", () => {
    const signerLookup = { format: 'macho', getSigner: () => 'Apple' } as const;
    const getSigner = (format?: string) => getVerifiedSigner('/bin/ls', { format } as FileEntry, signerLookup);
    expect([getSigner('macho'), getSigner('pe'), getSigner()]).toEqual(['Apple', undefined, undefined]);
  });

  test('ending a tree suspends it first, and skips a process whose parent PID was reused', async () => {
    const windows = createWindowsPlatform();
    const [root, ...others] = [
      { type: 'process', pid: 100, parentPid: 8, start: 5000 },
      { type: 'process', pid: 104, parentPid: 100, start: 6000 },
      { type: 'process', pid: 108, parentPid: 100, start: 1000 },
    ] as const;
    const signals: string[] = [];
    const controller = new ProcessTreeController({
      createProcessLister: () => ({ ...windows.createProcessLister(false), open: () => () => [root, ...others] }),
      processControl: { ...windows.processControl, sendSignal: (pid, verb) => void signals.push(`${verb} ${pid}`) },
    });
    await controller.endTree(root);
    expect(signals).toEqual(['suspend 100', 'suspend 104', 'end 104', 'end 100']);
  });
});
