// Verifies the signature of an executable or a catalog with WinVerifyTrust, without network access.
import { getFfi, viewMemory } from '../../common/ffi.ts';
import { encodeGuid, readWideString, bindWindowsFunction } from '../system.ts';

const GENERIC_VERIFY_V2 = '00aac56b-cd44-11d0-8cc2-00c04fc295ee';
const NO_WINDOW = -1;
const WTD_UI_NONE = 2;
const WTD_CHOICE_FILE = 1;
const [WTD_STATEACTION_VERIFY, WTD_STATEACTION_CLOSE] = [1, 2];
const WTD_CACHE_ONLY_URL_RETRIEVAL = 0x1000;
/** CERT_TRUST_IS_UNTRUSTED_ROOT and CERT_TRUST_IS_PARTIAL_CHAIN. */
const UNTRUSTED_CHAIN_FLAGS = 0x20 | 0x10000;
const CERT_NAME_RDN_TYPE = 2;
const CERT_X500_NAME_STR = 3;

type Pointer = bigint | null;

const verifyTrust = bindWindowsFunction('wintrust', 'int WinVerifyTrust(intptr_t, void *, void *)');
const getProviderData = bindWindowsFunction<Pointer>('wintrust', 'void *WTHelperProvDataFromStateData(uint64_t)');
const getChainSigner = bindWindowsFunction<Pointer>(
  'wintrust',
  'void *WTHelperGetProvSignerFromChain(void *, uint32_t, int, uint32_t)',
);
const getChainCertificate = bindWindowsFunction<Pointer>(
  'wintrust',
  'void *WTHelperGetProvCertFromChain(void *, uint32_t)',
);
const getCertificateName = bindWindowsFunction(
  'crypt32',
  'uint32_t CertGetNameStringW(void *, uint32_t, uint32_t, void *, void *, uint32_t)',
);

/** The full subject of the signing certificate, if the signature verifies up to a trusted root. */
export function getWindowsSigner(path: string): string | undefined {
  // One unpooled buffer keeps the addresses stable: WINTRUST_DATA, WINTRUST_FILE_INFO and the path.
  const block = Buffer.allocUnsafeSlow(112 + 2 * (path.length + 1)).fill(0);
  const address = getFfi().address(block);
  block.writeUInt32LE(80, 0);
  block.writeUInt32LE(WTD_UI_NONE, 24);
  block.writeUInt32LE(WTD_CHOICE_FILE, 32);
  block.writeBigUInt64LE(address + 80n, 40);
  block.writeUInt32LE(WTD_STATEACTION_VERIFY, 48);
  block.writeUInt32LE(WTD_CACHE_ONLY_URL_RETRIEVAL, 72);
  block.writeUInt32LE(32, 80);
  block.writeBigUInt64LE(address + 112n, 88);
  block.write(path, 112, 'utf16le');

  try {
    if (verifyTrust(NO_WINDOW, encodeGuid(GENERIC_VERIFY_V2), block) !== 0) return undefined;
    const provider = getProviderData(block.readBigUInt64LE(56));
    const signer = provider && getChainSigner(provider, 0, 0, 0);
    const leaf = signer && getChainCertificate(signer, 0);
    // CRYPT_PROVIDER_SGNR ends with the chain, whose errors follow its size. Wine passes a chain that has no root.
    const chain = signer && viewMemory(signer, 64).readBigUInt64LE(56);
    if (!leaf || !chain || viewMemory(chain, 8).readUInt32LE(4) & UNTRUSTED_CHAIN_FLAGS) return undefined;
    const name = Buffer.alloc(2048);
    getCertificateName(
      viewMemory(leaf, 16).readBigUInt64LE(8),
      CERT_NAME_RDN_TYPE,
      0,
      Buffer.of(CERT_X500_NAME_STR, 0, 0, 0),
      name,
      name.length / 2,
    );
    return readWideString(name) || undefined;
  } finally {
    block.writeUInt32LE(WTD_STATEACTION_CLOSE, 48);
    verifyTrust(NO_WINDOW, encodeGuid(GENERIC_VERIFY_V2), block);
  }
}
