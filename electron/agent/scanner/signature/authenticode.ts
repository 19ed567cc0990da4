import { tryOrUndefined } from '../../../common/errors.ts';
import type { CodeSignature } from '../../../protocol/events/record.ts';
import type { PeImage } from '../pe/image.ts';
import type { TrustStore } from './trust-store.ts';
import { computeAuthenticodeDigest, type CertificateTable } from './certificate-table.ts';
import { readDigest, type SignedData } from './signed-data.ts';
import { getTrustedTime } from './timestamp.ts';

const INDIRECT_DATA = '1.3.6.1.4.1.311.2.1.4';
/** With this extended key usage, a timestamp does not extend a signature past the certificate's expiry. */
const LIFETIME_SIGNING = '1.3.6.1.4.1.311.10.3.13';
const MAX_NAME_LENGTH = 200;

type Status = NonNullable<CodeSignature['status']>;

const STATUS_RANKING: Status[] = ['trusted', 'expired', 'untrusted', 'self-signed', 'altered', 'invalid'];
const INVALID_SIGNATURE: CodeSignature = { exists: true, valid: false, trusted: false, status: 'invalid' };

function getTrustStatus(signedData: SignedData, algorithms: string[], trustStore: TrustStore, time: number): Status {
  const { certificate } = signedData.signer;
  const chain = algorithms.includes('md5')
    ? undefined
    : trustStore.buildChain(certificate, signedData.certificates, 'code');
  if (!chain) return certificate.isSelfIssued ? 'self-signed' : 'untrusted';
  return chain.every((chainCertificate) => chainCertificate.isValidAt(time)) ? 'trusted' : 'expired';
}

function verifySignature(
  signedData: SignedData,
  getDigest: (algorithm: string) => Buffer,
  trustStore: TrustStore,
  now: number,
): CodeSignature {
  const { contentType, content, signer } = signedData;
  if (contentType !== INDIRECT_DATA || !signer.hasSigned(content.content)) return INVALID_SIGNATURE;
  const { algorithm, value } = readDigest(content.getDescendant(1));
  const { name, x509, purposes } = signer.certificate;
  const signatureFields = {
    exists: true,
    subject_name: name.slice(0, MAX_NAME_LENGTH),
    digest_algorithm: algorithm,
    thumbprint_sha256: x509.fingerprint256.replaceAll(':', '').toLowerCase(),
  };
  if (!getDigest(algorithm).equals(value))
    return { ...signatureFields, valid: false, trusted: false, status: 'altered' };

  const signingTime = getTrustedTime(signedData, trustStore);
  const time = signingTime === undefined || purposes?.includes(LIFETIME_SIGNING) ? now : signingTime;
  const status = getTrustStatus(signedData, [algorithm, signer.algorithm], trustStore, time);
  const timestamp = signingTime === undefined ? undefined : new Date(signingTime).toISOString();
  return { ...signatureFields, valid: true, trusted: status === 'trusted', status, timestamp };
}

/** Checks the digest, signature, chain and timestamp of each signature, and gives the best result. */
export function verifyAuthenticode(
  image: PeImage,
  table: CertificateTable | undefined,
  getTrustStore: () => TrustStore,
  now: number,
): CodeSignature {
  if (!table) return { exists: false };
  // A certificate table inside the image would exclude code from the digest.
  if (table.isTruncated || table.start < image.dataEnd) return INVALID_SIGNATURE;
  const digests = new Map<string, Buffer>();
  const getDigest = (algorithm: string): Buffer =>
    digests.getOrInsertComputed(algorithm, () => computeAuthenticodeDigest(image, table, algorithm));
  const trustStore = getTrustStore();
  const results = table.signatures.map(
    (signedData) => tryOrUndefined(() => verifySignature(signedData, getDigest, trustStore, now)) ?? INVALID_SIGNATURE,
  );
  const getRank = ({ status }: CodeSignature): number => STATUS_RANKING.indexOf(status!);
  // Nested signatures come last, and have the stronger digest.
  return results.reduce(
    (bestResult, result) => (getRank(result) <= getRank(bestResult) ? result : bestResult),
    INVALID_SIGNATURE,
  );
}
