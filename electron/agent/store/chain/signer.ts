import { createPrivateKey, createPublicKey, generateKeyPairSync, sign, verify, type KeyObject } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { tryOrUndefined } from '../../../common/errors.ts';
import type { Database } from '../database.ts';

/** A signed payload. `kind` provides domain separation, so that a signature is not valid for another payload type. */
export type SignedPayload = [kind: string, ...fields: (string | number)[]];

const getKeyPath = (database: Database): string => `${database.name}.key`;

export function isSignedBy(publicKey: string, payload: SignedPayload, signature: string): boolean {
  const verifySignature = (): boolean => {
    const key = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x: publicKey } });
    return verify(null, Buffer.from(JSON.stringify(payload)), key, Buffer.from(signature, 'base64url'));
  };
  return tryOrUndefined(verifySignature) ?? false;
}

/** The history's Ed25519 key. It is a separate file, so that access to the database alone cannot forge a signature. */
export class Signer {
  readonly publicKey: string;

  static load(database: Database): Signer | undefined {
    return tryOrUndefined(() => new Signer(createPrivateKey(readFileSync(getKeyPath(database)))));
  }

  static create(database: Database): Signer {
    const { privateKey } = generateKeyPairSync('ed25519');
    writeFileSync(getKeyPath(database), privateKey.export({ type: 'pkcs8', format: 'pem' }), {
      mode: 0o600,
      flush: true,
    });
    return new Signer(privateKey);
  }

  private constructor(private readonly key: KeyObject) {
    this.publicKey = createPublicKey(key).export({ format: 'jwk' }).x!;
  }

  sign(payload: SignedPayload): string {
    return sign(null, Buffer.from(JSON.stringify(payload)), this.key).toString('base64url');
  }
}
