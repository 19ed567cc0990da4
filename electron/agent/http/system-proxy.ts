import { hasProxy, parseEnvironmentProxies } from '../../../native/common/proxy-settings.ts';
import { getPlatform, type Platform, type ProxySettings } from '../../../native/platform.ts';

/** The proxy variables in `env` take precedence over the system's settings. */
export async function getSystemProxies(
  platform: Pick<Platform, 'readSystemProxies'> = getPlatform(),
  env = process.env,
): Promise<ProxySettings> {
  const inheritedProxies = parseEnvironmentProxies(env);
  return hasProxy(inheritedProxies) ? inheritedProxies : platform.readSystemProxies();
}
