// Decodes ASN.1 DER lazily. Hand-written because asn1js took 17 times longer on an Authenticode signature, and 25 ms to load.

export const TAG = { integer: 0x02, oid: 0x06, sequence: 0x30, set: 0x31, context0: 0xa0, context1: 0xa1 };
const UTC_TIME = 0x17;
const MAX_CHILDREN = 256;

export class DerEncodingError extends Error {}

export class Der {
  readonly tag: number;
  /** With the tag and the length. */
  readonly encoding: Buffer;
  readonly content: Buffer;

  /** Reads the value that `bytes` start with. */
  constructor(bytes: Buffer) {
    const [tag = 0, lengthByte = 0] = bytes;
    const lengthByteCount = lengthByte < 0x80 ? 0 : lengthByte & 0x7f;
    if (lengthByte === 0x80 || lengthByteCount > 4 || bytes.length < 2 + lengthByteCount) throw new DerEncodingError();
    const end = 2 + lengthByteCount + (lengthByteCount === 0 ? lengthByte : bytes.readUIntBE(2, lengthByteCount));
    if (end > bytes.length) throw new DerEncodingError();
    this.tag = tag;
    this.encoding = bytes.subarray(0, end);
    this.content = bytes.subarray(2 + lengthByteCount, end);
  }

  get children(): Der[] {
    const children: Der[] = [];
    for (let offset = 0; offset < this.content.length; offset += children.at(-1)!.encoding.length) {
      if (children.push(new Der(this.content.subarray(offset))) > MAX_CHILDREN) throw new DerEncodingError();
    }
    return children;
  }

  /** Returns the descendant at the child indexes in `path`. A negative index counts from the end. */
  getDescendant(...path: number[]): Der {
    return path.reduce<Der>((node, index) => requireValue(node.children.at(index)), this);
  }

  /** In dotted form. */
  get oid(): string {
    if (this.tag !== TAG.oid || this.content.length > 64) throw new DerEncodingError();
    const arcs: number[] = [];
    let arc = 0;
    for (const byte of this.content) {
      arc = arc * 128 + (byte & 0x7f);
      if (byte & 0x80) continue;
      arcs.push(...(arcs.length > 0 ? [arc] : arc < 80 ? [Math.floor(arc / 40), arc % 40] : [2, arc - 80]));
      arc = 0;
    }
    return arcs.join('.');
  }

  /** Milliseconds since the epoch, truncated to the second. */
  get time(): number {
    const text = this.content.toString('latin1', 0, 32);
    const century = this.tag !== UTC_TIME ? '' : text < '5' ? '20' : '19';
    const time = Date.parse((century + text).replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d).*/, '$1-$2-$3T$4:$5:$6Z'));
    if (Number.isNaN(time)) throw new DerEncodingError();
    return time;
  }
}

export function requireValue<T>(value: T | undefined): T {
  if (value === undefined) throw new DerEncodingError();
  return value;
}
