// File metadata stored outside the content: the download origin and Linux capabilities.
import { readFileSync } from 'node:fs';
import { tryOrUndefined } from '../electron/common/errors.ts';
import { getXattrBindings } from './common/extended-attributes.ts';

export interface FileAttributes {
  /** A URL, or else the name of the downloading program or of the security zone. */
  origin?: string;
  /** The `security.capability` attribute, in hexadecimal. */
  capabilities?: string;
}

const MAX_ORIGIN_LENGTH = 500;
const INTERNET_ZONE_ID = 3;
const valueBuffer = Buffer.alloc(8192);

/** Removes the user info, query and fragment of `url`, which can contain passwords and signed tokens. */
function sanitizeUrl(url: string): string {
  return url
    .replace(/[?#].*/s, '')
    .replace(/\/\/[^/]*@/, '//')
    .slice(0, MAX_ORIGIN_LENGTH);
}

/** Reads Windows's Mark of the Web. */
export function parseZoneIdentifier(text: string): string | undefined {
  if (!(Number(/^ZoneId=(\d+)/im.exec(text)?.[1]) >= INTERNET_ZONE_ID)) return undefined;
  const url = /^HostUrl=(\w+:\/\/.*)/im.exec(text)?.[1];
  return url ? sanitizeUrl(url.trim()) : 'the internet';
}

/** Reads `com.apple.quarantine`: flags, time, program and id. */
export function parseQuarantine(text: string): string {
  return text.split(';')[2]?.slice(0, MAX_ORIGIN_LENGTH) || 'the internet';
}

/** Returns `{}` if `read` throws: most files have no such attribute or stream. */
function readOrEmpty(read: () => FileAttributes): FileAttributes {
  return tryOrUndefined(read) ?? {};
}

function hasExtendedAttributes(descriptor: number): boolean {
  return getXattrBindings().listXattr(descriptor, valueBuffer, valueBuffer.length, 0) !== 0;
}

function readAttribute(descriptor: number, name: string, encoding: BufferEncoding): string | undefined {
  const size = getXattrBindings().getXattr(descriptor, name, valueBuffer, valueBuffer.length, 0, 0);
  return size > 0 ? valueBuffer.toString(encoding, 0, size) : undefined;
}

export function readLinuxAttributes(_path: string, descriptor: number): FileAttributes {
  return readOrEmpty(() => {
    if (!hasExtendedAttributes(descriptor)) return {};
    const url = readAttribute(descriptor, 'user.xdg.origin.url', 'utf8');
    return { origin: url && sanitizeUrl(url), capabilities: readAttribute(descriptor, 'security.capability', 'hex') };
  });
}

export function readMacAttributes(_path: string, descriptor: number): FileAttributes {
  return readOrEmpty(() => {
    if (!hasExtendedAttributes(descriptor)) return {};
    const quarantine = readAttribute(descriptor, 'com.apple.quarantine', 'utf8');
    return { origin: quarantine && parseQuarantine(quarantine) };
  });
}

export function readWindowsAttributes(path: string): FileAttributes {
  return readOrEmpty(() => ({ origin: parseZoneIdentifier(readFileSync(`${path}:Zone.Identifier`, 'utf8')) }));
}
