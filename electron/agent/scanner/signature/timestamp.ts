// A timestamp is an authority's signature over a code signature, which then stays valid after its certificate expires.
import { tryOrUndefined } from '../../../common/errors.ts';
import type { TrustStore } from './trust-store.ts';
import type { Certificate } from './certificate.ts';
import { Der, requireValue } from './der.ts';
import { matchesDigest, readDigest, readSignedData, Signer, type SignedData } from './signed-data.ts';

const RFC_3161_TOKEN = '1.3.6.1.4.1.311.3.3.1';
const TOKEN_CONTENT = '1.2.840.113549.1.9.16.1.4';
const COUNTERSIGNATURE = '1.2.840.113549.1.9.6';
const SIGNING_TIME = '1.2.840.113549.1.9.5';

export interface Timestamp {
  /** The claimed signing time, not yet verified. */
  time: number;
  signer: Signer;
  certificates: Certificate[];
  coversSignature(): boolean;
}

function readToken(token: Der, signature: Buffer): Timestamp {
  const { contentType, content, certificates, signer } = readSignedData(token);
  const info = new Der(content.content);
  const coversSignature = (): boolean =>
    contentType === TOKEN_CONTENT &&
    matchesDigest(readDigest(info.getDescendant(2)), signature) &&
    signer.hasSigned(content.content);
  return { time: info.getDescendant(4).time, signer, certificates, coversSignature };
}

function readCountersignature(info: Der, signature: Buffer, certificates: Certificate[]): Timestamp {
  const signer = new Signer(info, certificates);
  const { time } = requireValue(signer.signedAttributes.get(SIGNING_TIME)?.[0]);
  return { time, signer, certificates, coversSignature: () => signer.hasSigned(signature) };
}

export function readTimestamp({
  signer: { unsignedAttributes, signature },
  certificates,
}: SignedData): Timestamp | undefined {
  const [token, countersignature] = [
    unsignedAttributes.get(RFC_3161_TOKEN)?.[0],
    unsignedAttributes.get(COUNTERSIGNATURE)?.[0],
  ];
  return tryOrUndefined(() =>
    token
      ? readToken(token, signature)
      : countersignature && readCountersignature(countersignature, signature, certificates),
  );
}

/** Returns the signing time if its timestamp chains to a trusted root. */
export function getTrustedTime(signedData: SignedData, authorities: TrustStore): number | undefined {
  const timestamp = readTimestamp(signedData);
  return tryOrUndefined(() => {
    if (!timestamp?.coversSignature()) return undefined;
    const chain = authorities.buildChain(timestamp.signer.certificate, timestamp.certificates, 'time');
    return chain?.every((certificate) => certificate.isValidAt(timestamp.time)) ? timestamp.time : undefined;
  });
}
