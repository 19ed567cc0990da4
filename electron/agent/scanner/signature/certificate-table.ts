// Finds a PE file's signatures and the digest that they sign, by Microsoft's "Windows Authenticode PE Signature Format".
import { createHash } from 'node:crypto';
import { DIRECTORY, OPTIONAL_HEADER } from '../pe/headers.ts';
import type { PeImage } from '../pe/image.ts';
import { DerEncodingError, Der } from './der.ts';
import { readSignedData, type SignedData } from './signed-data.ts';

const ENTRY_HEADER_SIZE = 8;
const TYPE_SIGNED_DATA = 2;
const NESTED_SIGNATURE = '1.3.6.1.4.1.311.2.4.1';
const MAX_SIGNATURES = 8;

export interface CertificateTable {
  start: number;
  end: number;
  /** The file ends before the table does. */
  isTruncated: boolean;
  /** Empty if the table cannot be read. */
  signatures: SignedData[];
  /** Number of bytes in the table that belong to no signature and that no digest covers. */
  slackBytes: number;
}

function readEntry(table: Buffer): Pick<CertificateTable, 'signatures' | 'slackBytes'> {
  if (table.length < ENTRY_HEADER_SIZE || table.readUInt16LE(6) !== TYPE_SIGNED_DATA) throw new DerEncodingError();
  const signatureNode = new Der(table.subarray(ENTRY_HEADER_SIZE));
  const primarySignature = readSignedData(signatureNode);
  const nestedSignatures = (primarySignature.signer.unsignedAttributes.get(NESTED_SIGNATURE) ?? []).slice(
    0,
    MAX_SIGNATURES - 1,
  );
  return {
    signatures: [primarySignature, ...nestedSignatures.map(readSignedData)],
    slackBytes: table.length - ENTRY_HEADER_SIZE - signatureNode.encoding.length,
  };
}

export function readCertificateTable(image: PeImage): CertificateTable | undefined {
  // This directory alone gives an offset in the file, not an address.
  const directory = image.getDirectory('certificates');
  if (!directory?.Size) return undefined;
  const [start, end] = [directory.VirtualAddress, directory.VirtualAddress + directory.Size];
  const bounds = { start, end, isTruncated: end > image.bytes.length };
  try {
    return { ...bounds, ...readEntry(image.bytes.subarray(start, end)) };
  } catch (error) {
    if (!(error instanceof DerEncodingError)) throw error;
    return { ...bounds, signatures: [], slackBytes: 0 };
  }
}

/**
 * Digest of the file, including appended data, without its checksum, certificate table and that table's directory
 * entry.
 */
export function computeAuthenticodeDigest(
  image: PeImage,
  table: CertificateTable | undefined,
  algorithm: string,
): Buffer {
  const { bytes, tables } = image;
  const checksumOffset = tables.optionalHeaderOffset + OPTIONAL_HEADER.CheckSum[0];
  const directoryOffset = tables.directoriesOffset + 8 * DIRECTORY.certificates;
  const digest = createHash(algorithm).update(bytes.subarray(0, checksumOffset));
  digest
    .update(bytes.subarray(checksumOffset + 4, directoryOffset))
    .update(bytes.subarray(directoryOffset + 8, table?.start));
  // Signing pads a file to a multiple of 8 before it appends the table.
  return digest.update(table ? bytes.subarray(table.end) : Buffer.alloc(-bytes.length & 7)).digest();
}
