import { openLibpcap } from './libpcap.ts';
import type { PacketSource } from '../platform-types.ts';

export function createLibpcapSource(name: string, remediation: string): PacketSource {
  return {
    name,
    remediation,
    capturesAllInterfaces: false,
    includesLinkHeader: true,
    open: (device, listener) => openLibpcap(...device!, listener),
  };
}
