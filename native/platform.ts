import { HOST_PLATFORM } from '../electron/instance/host-platform.ts';
import { createLazyGetter } from '../electron/common/lazy.ts';
import { createLinuxPlatform } from './linux/index.ts';
import { createMacPlatform } from './macos/index.ts';
import type { Platform } from './platform-types.ts';
import { createWindowsPlatform } from './windows/index.ts';

export type * from './platform-types.ts';

const PLATFORM_FACTORIES = { linux: createLinuxPlatform, windows: createWindowsPlatform, macos: createMacPlatform };

/** Returns the host's back ends. Each member loads its native library on first use. */
export const getPlatform: () => Platform = createLazyGetter(() => PLATFORM_FACTORIES[HOST_PLATFORM.os]());
