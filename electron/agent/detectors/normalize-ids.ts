// Masks the parts of paths and commands that vary between runs, for exception keys.
const ID_PATTERN = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{6,}/gi;
/** In the arguments of these, hexadecimal digits can be a host, an address or a payload. */
const NETWORK_CLIENT_OR_DECODER =
  /\b(?:curl|wget|nc|ncat|netcat|socat|telnet|ssh|scp|rsync|t?ftp|dig|nslookup|iwr|irm|xxd|openssl|printf)\b|\/dev\/(?:tcp|udp)\/|base64|hex|decode|socket|\s-e(?:nc\w*|c)?\s|\\\\\w/i;

export function replaceIds(text: string): string {
  return text.replace(ID_PATTERN, (hexDigits) => (/\d/.test(hexDigits) ? '#' : hexDigits));
}

/** Masks ids, versions and long numbers, which vary between runs. Addresses, ports and URLs are preserved. */
export function replaceIdsOutsideUrls(text: string | undefined): string | undefined {
  return text
    ?.split(/(:\/\/\S*)/)
    .map((segment, index) => (index % 2 ? segment : replaceIds(segment)))
    .join('');
}

export function normalizeCommand(command: string | undefined): string | undefined {
  return command && NETWORK_CLIENT_OR_DECODER.test(command) ? command : replaceIdsOutsideUrls(command);
}
