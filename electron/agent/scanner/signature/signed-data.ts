// PKCS #7 SignedData (RFC 2315), as Authenticode and RFC 3161 timestamps use it: one signer, with signed attributes.
import { createHash, verify } from 'node:crypto';
import { Certificate } from './certificate.ts';
import { DerEncodingError, requireValue, TAG, type Der } from './der.ts';

const SIGNED_DATA = '1.2.840.113549.1.7.2';
const MESSAGE_DIGEST = '1.2.840.113549.1.9.4';
const MAX_CERTIFICATES = 32;
/** Some signers name the digest by the signature algorithm that uses it. */
const DIGESTS: Record<string, string> = {
  '1.2.840.113549.2.5': 'md5',
  '1.3.14.3.2.26': 'sha1',
  '2.16.840.1.101.3.4.2.1': 'sha256',
  '2.16.840.1.101.3.4.2.2': 'sha384',
  '2.16.840.1.101.3.4.2.3': 'sha512',
  '1.2.840.113549.1.1.5': 'sha1',
  '1.2.840.113549.1.1.11': 'sha256',
};

export interface Digest {
  algorithm: string;
  value: Buffer;
}

function getDigestName(identifier: Der): string {
  return requireValue(DIGESTS[identifier.getDescendant(0).oid]);
}

/** Reads an algorithm and a digest, as in DigestInfo and MessageImprint. */
export function readDigest(node: Der): Digest {
  return { algorithm: getDigestName(node.getDescendant(0)), value: node.getDescendant(1).content };
}

export function matchesDigest({ algorithm, value }: Digest, data: Buffer): boolean {
  return createHash(algorithm).update(data).digest().equals(value);
}

function readAttributes(node: Der | undefined): Map<string, Der[]> {
  return new Map(
    node?.children.map((attribute) => [attribute.getDescendant(0).oid, attribute.getDescendant(1).children]),
  );
}

export class Signer {
  readonly certificate: Certificate;
  readonly algorithm: string;
  readonly signature: Buffer;
  readonly signedAttributes: Map<string, Der[]>;
  readonly unsignedAttributes: Map<string, Der[]>;
  private readonly signedBytes: Buffer;

  constructor(info: Der, certificates: Certificate[]) {
    const [, id, digest, signedAttributes, , signature, unsignedAttributes] = info.children;
    if (!id || !digest || signedAttributes?.tag !== TAG.context0 || !signature) throw new DerEncodingError();
    const [issuer, serial] = [
      id.getDescendant(0).encoding.toString('latin1'),
      id.getDescendant(1).content.toString('latin1'),
    ];
    this.certificate = requireValue(
      certificates.find((candidate) => candidate.issuer === issuer && candidate.serial === serial),
    );
    this.algorithm = getDigestName(digest);
    this.signature = signature.content;
    this.signedAttributes = readAttributes(signedAttributes);
    this.unsignedAttributes = readAttributes(unsignedAttributes);
    // The attributes were signed under their own tag, not the one that they have here.
    this.signedBytes = Buffer.concat([Buffer.of(TAG.set), signedAttributes.encoding.subarray(1)]);
  }

  hasSigned(content: Buffer): boolean {
    const { algorithm, certificate, signature } = this;
    const value = requireValue(this.signedAttributes.get(MESSAGE_DIGEST)?.[0]).content;
    return (
      matchesDigest({ algorithm, value }, content) &&
      verify(algorithm, this.signedBytes, certificate.x509.publicKey, signature)
    );
  }
}

export interface SignedData {
  contentType: string;
  /** What was signed is this value's content, without its tag and length. */
  content: Der;
  certificates: Certificate[];
  signer: Signer;
}

export function readSignedData(contentInfo: Der): SignedData {
  if (contentInfo.getDescendant(0).oid !== SIGNED_DATA) throw new DerEncodingError();
  const body = contentInfo.getDescendant(1, 0);
  const certificateNodes = body.children.find(({ tag }) => tag === TAG.context0)?.children ?? [];
  if (certificateNodes.length > MAX_CERTIFICATES) throw new DerEncodingError();
  // Timestamps also carry attribute certificates, which have another tag.
  const certificates = certificateNodes
    .filter(({ tag }) => tag === TAG.sequence)
    .map(({ encoding }) => Certificate.fromDer(encoding));
  return {
    contentType: body.getDescendant(2, 0).oid,
    content: body.getDescendant(2, 1, 0),
    certificates,
    signer: new Signer(body.getDescendant(-1, 0), certificates),
  };
}
