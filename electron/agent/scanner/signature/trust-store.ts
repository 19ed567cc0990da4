import { BoundedMap } from '../../../common/bounded-map.ts';
import { Certificate } from './certificate.ts';

export const ROOTS_FILE = ['resources', 'trust', 'roots.json'];
const PURPOSES = { code: '1.3.6.1.5.5.7.3.3', time: '1.3.6.1.5.5.7.3.8' };
const ANY_PURPOSE = '2.5.29.37.0';
const MAX_CHAIN_LENGTH = 8;
const MIN_RSA_BITS = 2048;

export type Purpose = keyof typeof PURPOSES;

export interface TrustedRoot {
  purposes: Purpose[];
  /** DER in base64. */
  certificate: string;
}

export function hasStrongKey({ x509 }: Certificate): boolean {
  return (x509.publicKey.asymmetricKeyDetails?.modulusLength ?? MIN_RSA_BITS) >= MIN_RSA_BITS;
}

function allowsPurpose({ purposes }: Certificate, purpose: Purpose): boolean {
  return !purposes || purposes.includes(PURPOSES[purpose]) || purposes.includes(ANY_PURPOSE);
}

/** The trusted root certificates, and chain building up to them. */
export class TrustStore {
  private readonly roots: { der: Buffer; purposes: Purpose[] }[];
  private readonly rootsByIssuer = new BoundedMap<string, TrustStore['roots']>(256);

  constructor(roots: TrustedRoot[]) {
    this.roots = roots.map(({ certificate, purposes }) => ({ der: Buffer.from(certificate, 'base64'), purposes }));
  }

  /** Returns the chain from `leaf` to a trusted root, excluding the root, or undefined if there is none. */
  buildChain(leaf: Certificate, intermediates: Certificate[], purpose: Purpose): Certificate[] | undefined {
    // An issuer without extended key usages may issue for any purpose, but the leaf must list `purpose`.
    if (!leaf.purposes?.includes(PURPOSES[purpose]) || !hasStrongKey(leaf)) return undefined;
    const visitedCertificates = new Set([leaf]);
    const extendChain = (chain: Certificate[]): Certificate[] | undefined => {
      const lastCertificate = chain.at(-1)!;
      if (this.isIssuedByRoot(lastCertificate, purpose)) return chain;
      if (chain.length === MAX_CHAIN_LENGTH) return undefined;
      for (const issuer of intermediates) {
        if (visitedCertificates.has(issuer) || !lastCertificate.isIssuedBy(issuer)) continue;
        visitedCertificates.add(issuer);
        const completeChain =
          issuer.x509.ca && allowsPurpose(issuer, purpose) && hasStrongKey(issuer) && extendChain([...chain, issuer]);
        if (completeChain) return completeChain;
      }
      return undefined;
    };
    return extendChain([leaf]);
  }

  /** Parsing every root would take longer than a scan, so only those whose DER contains the issuer name are parsed. */
  private isIssuedByRoot(certificate: Certificate, purpose: Purpose): boolean {
    const { issuer } = certificate;
    const candidateRoots =
      this.rootsByIssuer.get(issuer) ?? this.roots.filter(({ der }) => der.includes(issuer, 0, 'latin1'));
    this.rootsByIssuer.set(issuer, candidateRoots);
    return candidateRoots.some(
      ({ der, purposes }) => purposes.includes(purpose) && certificate.isIssuedBy(Certificate.fromDer(der)),
    );
  }
}
