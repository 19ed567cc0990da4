import { tryOrUndefined, UserError } from '../../common/errors.ts';
import type { Destination } from '../../protocol/settings.ts';
import type { Config } from '../config/config.ts';
import { readSecret } from '../http/credentials.ts';
import { discardBody, createHttpError, HttpClient } from '../http/http-client.ts';
import type { Document } from './documents.ts';
import { REJECTION_STATUSES, RequestRejectedError, type Sink } from './sink.ts';

type WebhookSettings = Extract<Destination, { type: 'webhook' }>;

/** Posts JSON arrays. */
export class WebhookSink implements Sink {
  readonly target: string;
  private readonly client: HttpClient;

  constructor(
    private readonly settings: WebhookSettings,
    proxy: Config['proxy'],
  ) {
    this.target = settings.url ? new URL(settings.url).origin : `the address in ${settings.url_file}`;
    this.client = new HttpClient(proxy, settings);
  }

  async send(documents: Document[], signal: AbortSignal): Promise<[]> {
    const { token_file } = this.settings;
    const token = token_file && readSecret(token_file);
    const response = await this.client.request(this.getUrl(), {
      method: 'POST',
      headers: {
        'content-type': 'application/json',
        authorization: token && (token.includes(' ') ? token : `Bearer ${token}`),
      },
      body: `[${documents.map(({ json }) => json).join(',')}]`,
      signal,
    });
    await discardBody(response);
    if (REJECTION_STATUSES.includes(response.statusCode))
      throw new RequestRejectedError(createHttpError(response).message);
    if (response.statusCode >= 300) throw createHttpError(response);
    return [];
  }

  close(): void {
    this.client.close();
  }

  private getUrl(): URL {
    const { url, url_file } = this.settings;
    const text = url ?? readSecret(url_file!);
    const parsedUrl = tryOrUndefined(() => new URL(text));
    if (!parsedUrl || !/^https?:$/.test(parsedUrl.protocol))
      throw new UserError(`${url_file} does not hold an HTTP or HTTPS address`);
    return parsedUrl;
  }
}
