import { UserError } from '../../common/errors.ts';
import { MINUTE_MS } from '../../common/time.ts';
import type { Config } from '../config/config.ts';
import { describeFailure } from '../http/failures.ts';
import { readBody, discardBody, createHttpError, HttpClient } from '../http/http-client.ts';

const MAX_REDIRECTS = 5;
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
/** Bounds the whole download, so that a server that trickles bytes cannot block updates indefinitely. */
const DOWNLOAD_TIMEOUT_MS = 30 * MINUTE_MS;

export interface DownloadOptions {
  maxBytes: number;
  /** The ETag of the caller's cached copy. */
  etag?: string;
  /** `totalBytes` is 0 if the response has no Content-Length. */
  onProgress?: (receivedBytes: number, totalBytes: number) => void;
}

/** Resolves to undefined if `etag` is current (HTTP 304). */
export async function downloadFile(
  address: string,
  { proxy, updates }: Pick<Config, 'proxy' | 'updates'>,
  { maxBytes, etag, onProgress }: DownloadOptions,
): Promise<{ bytes: Buffer; etag?: string } | undefined> {
  const client = new HttpClient(proxy, { ca_file: updates.caFile });
  const signal = AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS);
  try {
    let url = new URL(address);
    for (let redirectCount = 0; redirectCount <= MAX_REDIRECTS; redirectCount++) {
      const response = await client.request(url, {
        headers: { 'if-none-match': etag },
        signal,
        timeoutMs: DOWNLOAD_TIMEOUT_MS,
      });
      const { statusCode, headers } = response;
      if (statusCode === 200) {
        const bytes = await readBody(response, maxBytes, (receivedBytes) =>
          onProgress?.(receivedBytes, Number(headers['content-length'] ?? 0)),
        );
        return { bytes, etag: headers.etag?.toString() };
      }
      await discardBody(response);
      if (statusCode === 304 && etag) return undefined;
      if (!REDIRECT_STATUSES.includes(statusCode) || !headers.location) throw createHttpError(response);
      const redirectUrl = new URL(String(headers.location), url);
      if (redirectUrl.protocol !== 'https:' && redirectUrl.protocol !== url.protocol)
        throw new Error(`redirect to ${redirectUrl.protocol}//${redirectUrl.host} is without TLS`);
      url = redirectUrl;
    }
    throw new Error(`too many redirects (limit: ${MAX_REDIRECTS})`);
  } catch (error) {
    throw new UserError(`Cannot download ${address}: ${describeFailure(error)}.`);
  } finally {
    client.close();
  }
}
