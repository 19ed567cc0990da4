import * as z from 'zod/mini';
import { tryOrUndefined } from '../../common/errors.ts';
import { DAY_MS } from '../../common/time.ts';
import type { Config } from '../config/config.ts';
import { TransientError } from '../http/failures.ts';
import { readBody, discardBody, createHttpError } from '../http/http-client.ts';
import { ClusterClient, type ClusterSettings } from './cluster-client.ts';
import type { Document } from './documents.ts';
import { REJECTION_STATUSES, RequestRejectedError, type Rejection, type Sink } from './sink.ts';

const BULK_PATH = '_bulk?filter_path=items.*.status,items.*.error.type';
const MAX_REPLY_BYTES = 16 * 2 ** 20;
const HTTP_CONFLICT = 409;
/** The only 400 that is known to be a fault of the server, and not of the document. */
const INDEX_CLOSED = 'index_closed_exception';

const itemSchema = z.object({
  status: z.int(),
  error: z.optional(z.object({ type: z.string().check(z.regex(/^\w{1,80}$/)) })),
});
const replySchema = z.object({ items: z.array(z.object({ create: itemSchema })) });

/** Formatting a date takes a microsecond, and consecutive records nearly always share a day. */
let cachedDay = { number: NaN, name: '' };

function formatDay(time: string): string {
  const dayNumber = Math.floor(Date.parse(time) / DAY_MS);
  if (dayNumber !== cachedDay.number)
    cachedDay = { number: dayNumber, name: new Date(time).toISOString().slice(0, 10).replace(/\D/g, '.') };
  return cachedDay.name;
}

/** Uses the record's own time, so that a resent record goes to the same index and is deduplicated by id. */
function getIndexName(prefix: string, { stream, time }: Document): string {
  const day = formatDay(time);
  return `${prefix}-${stream}-${stream === 'alerts' ? day.slice(0, 7) : day}`;
}

/** The bulk API of OpenSearch and Elasticsearch. It only creates, so an agent needs no right to read. */
export class BulkSink implements Sink {
  readonly target: string;
  private readonly cluster: ClusterClient;
  /** The documents of a failed request that the server did store. */
  private readonly storedDocuments = new WeakSet<Document>();

  constructor(settings: ClusterSettings, proxy: Config['proxy']) {
    this.cluster = new ClusterClient(settings, proxy);
    this.target = this.cluster.origin;
  }

  async send(allDocuments: Document[], signal: AbortSignal): Promise<Rejection[]> {
    const documents = allDocuments.filter((document) => !this.storedDocuments.has(document));
    if (documents.length === 0) return [];
    const lines = documents.map(
      (document) =>
        `{"create":{"_index":"${getIndexName(this.cluster.prefix, document)}","_id":"${document.id}"}}\n${document.json}\n`,
    );
    const response = await this.cluster.request('POST', BULK_PATH, lines.join(''), signal);
    if (response.statusCode !== 200) {
      await discardBody(response);
      const failure = createHttpError(response);
      throw REJECTION_STATUSES.includes(response.statusCode) ? new RequestRejectedError(failure.message) : failure;
    }
    const text = String(await readBody(response, MAX_REPLY_BYTES));
    const items = tryOrUndefined(() => replySchema.parse(JSON.parse(text)).items);
    if (items?.length !== documents.length)
      throw new Error('invalid bulk API response: expected one result per document');

    const rejections: Rejection[] = [];
    let failure: Error | undefined;
    items.forEach(({ create: { status, error } }, index) => {
      const document = documents[index]!;
      const cause = `server rejected records with HTTP ${status} ${error?.type ?? ''}`.trim();
      if (status < 300 || status === HTTP_CONFLICT) this.storedDocuments.add(document);
      else if (status === 400 && error?.type !== INDEX_CLOSED) rejections.push({ document, cause });
      else failure ??= status === 429 || status >= 500 ? new TransientError(cause) : new Error(cause);
    });
    if (failure) throw failure;
    return rejections;
  }

  close(): void {
    this.cluster.close();
  }
}
