import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { Destination } from '../../protocol/settings.ts';
import type { Config } from '../config/config.ts';
import { formatBasicAuthorization, readSecret } from '../http/credentials.ts';
import { HttpClient, type Request, type Response } from '../http/http-client.ts';

export type ClusterSettings = Extract<Destination, { type: 'opensearch' | 'elasticsearch' }>;

/** An OpenSearch or Elasticsearch server. */
export class ClusterClient {
  /** What the names of Picket's indices start with. */
  readonly prefix: string;
  readonly origin: string;
  private readonly client: HttpClient;

  constructor(
    private readonly settings: ClusterSettings,
    proxy: Config['proxy'],
  ) {
    this.prefix = settings.index ?? 'picket';
    this.origin = new URL(settings.url).origin;
    this.client = new HttpClient(proxy, settings);
  }

  async request(method: Request['method'], path: string, body: string, signal?: AbortSignal): Promise<Response> {
    const headers = {
      'content-type': path.startsWith('_bulk') ? 'application/x-ndjson' : 'application/json',
      'content-encoding': 'gzip',
      authorization: this.getAuthorizationHeader(),
    };
    const url = new URL(`${this.settings.url.replace(/\/+$/, '')}/${path}`);
    return this.client.request(url, { method, headers, body: await promisify(gzip)(body), signal });
  }

  close(): void {
    this.client.close();
  }

  private getAuthorizationHeader(): string | undefined {
    const { username, password_file, api_key_file } = this.settings;
    if (api_key_file) return `ApiKey ${readSecret(api_key_file)}`;
    return password_file && formatBasicAuthorization(`${username}:${readSecret(password_file)}`);
  }
}
