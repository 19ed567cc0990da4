import { X509Certificate } from 'node:crypto';
import { tryOrUndefined } from '../../../common/errors.ts';
import { BoundedMap } from '../../../common/bounded-map.ts';
import { Der, TAG } from './der.ts';

const MAX_CACHE_SIZE = 256;
/** RSA with MD2, MD4 or MD5. Such signatures can be forged. */
const WEAK_SIGNATURE_OID = /^1\.2\.840\.113549\.1\.1\.[234]$/;

export class Certificate {
  /** The names and the serial number in their DER encoding, for comparison. */
  readonly subject: string;
  readonly issuer: string;
  readonly serial: string;
  private readonly validity: Der;
  private readonly verificationCache = new WeakMap<Certificate, boolean>();
  private cachedX509: X509Certificate | undefined;

  /** OpenSSL parses certificates slowly, and the files of one publisher share the same few. */
  private static readonly cache = new BoundedMap<string, Certificate>(MAX_CACHE_SIZE);

  static fromDer(derBytes: Buffer): Certificate {
    const key = derBytes.toString('latin1');
    const certificate = Certificate.cache.get(key) ?? new Certificate(new Der(Buffer.from(derBytes)));
    Certificate.cache.set(key, certificate);
    return certificate;
  }

  private constructor(readonly der: Der) {
    const body = der.getDescendant(0);
    const firstFieldIndex = Number(body.getDescendant(0).tag === TAG.context0);
    const getField = (index: number): Der => body.getDescendant(firstFieldIndex + index);
    this.serial = getField(0).content.toString('latin1');
    this.issuer = getField(2).encoding.toString('latin1');
    this.validity = getField(3);
    this.subject = getField(4).encoding.toString('latin1');
  }

  get x509(): X509Certificate {
    return (this.cachedX509 ??= new X509Certificate(this.der.encoding));
  }

  get isSelfIssued(): boolean {
    return this.subject === this.issuer;
  }

  /** The common name, or else the organisation. */
  get name(): string {
    const subject = this.x509.subject ?? '';
    const name = /^CN=(.*)/m.exec(subject)?.[1] ?? /^O=(.*)/m.exec(subject)?.[1] ?? 'an unnamed signer';
    return name.replace(/\\(.)/g, '$1');
  }

  /** The extended key usages, or undefined if the certificate does not restrict them. */
  get purposes(): string[] | undefined {
    return this.x509.keyUsage;
  }

  isValidAt(time: number): boolean {
    return this.validity.getDescendant(0).time <= time && time <= this.validity.getDescendant(1).time;
  }

  isIssuedBy(authority: Certificate): boolean {
    if (this.issuer !== authority.subject) return false;
    const verifySignature = (): boolean =>
      !WEAK_SIGNATURE_OID.test(this.der.getDescendant(1, 0).oid) && this.x509.verify(authority.x509.publicKey);
    return this.verificationCache.getOrInsertComputed(authority, () => tryOrUndefined(verifySignature) ?? false);
  }
}
