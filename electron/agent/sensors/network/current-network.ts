// Identifies the network that the host is on, so that each network has its own ensemble.
import { readFileSync } from 'node:fs';
import type { NetworkInterfaceInfo } from 'node:os';
import { HOST_PLATFORM } from '../../../instance/host-platform.ts';
import { tryOrUndefined } from '../../../common/errors.ts';
import { addressToString, parseAddress } from '../../core/ip-address.ts';

function readNetTable(name: string): string[][] {
  const text = HOST_PLATFORM.hasProcfs ? tryOrUndefined(() => readFileSync(`/proc/net/${name}`, 'latin1')) : '';
  return (text ?? '').split('\n').map((line) => line.split(/\s+/));
}

function getSubnet({ address, netmask, cidr, family }: NetworkInterfaceInfo): string {
  if (family === 'IPv6') return `${addressToString(String(parseAddress(address)).slice(0, 4).padEnd(8, '\0'))}/64`;
  return `${addressToString(Number(parseAddress(address)) & Number(parseAddress(netmask)))}/${cidr?.split('/')[1]}`;
}

/**
 * Returns the subnet of the primary interface. Private subnets are often identical, so on Linux the gateway's MAC
 * address is appended. Returns `previousNetwork` while the host is offline or the gateway's ARP entry has expired.
 */
export function getCurrentNetwork(
  interfaces: Map<string, NetworkInterfaceInfo[]>,
  previousNetwork = 'offline',
): string {
  const [device = '', , gateway = ''] =
    readNetTable('route').find(([name, destination]) => destination === '00000000' && interfaces.has(name!)) ?? [];
  const addresses = (interfaces.get(device) ?? [...interfaces.values()].flat()).filter(
    ({ address }) => !/^(169\.254\.|fe80:)/.test(address),
  );
  const primaryAddress = addresses.find(({ family }) => family === 'IPv4') ?? addresses[0];
  if (!primaryAddress) return previousNetwork;
  const subnet = getSubnet(primaryAddress);
  const gatewayAddress = Buffer.from(gateway, 'hex').reverse().join('.');
  const macAddress = readNetTable('arp').find(
    ([address, , flags]) => address === gatewayAddress && flags !== '0x0',
  )?.[3];
  if (macAddress) return `${subnet}, router ${macAddress}`;
  return previousNetwork.startsWith(subnet) ? previousNetwork : subnet;
}
