// Installs the index template and runs the fleet queries in resources/opensearch.
import { readFileSync } from 'node:fs';
import * as z from 'zod/mini';
import { getPackagePath } from '../../instance/paths.ts';
import { tryOrUndefined, UserError } from '../../common/errors.ts';
import { truncateText } from '../../common/text.ts';
import { describeFailure } from '../http/failures.ts';
import { readBody, createHttpError, type Request } from '../http/http-client.ts';
import type { ClusterClient } from './cluster-client.ts';

const MAX_REPLY_BYTES = 256 * 2 ** 20;
/** Each query, and the indices that it runs on. */
const INDEX_PATTERNS_BY_QUERY = {
  'open-incidents': 'alerts-*',
  'silent-machines': 'heartbeats-*',
  hash: 'events-*,alerts-*',
};

/** A page covers 1,000 machines or incidents. */
const MAX_PAGES = 10_000;

const pageSchema = z.object({ after_key: z.optional(z.object({ key: z.string() })), buckets: z.array(z.unknown()) });
const searchReplySchema = z.object({
  timed_out: z.boolean(),
  _shards: z.object({ failed: z.number() }),
  aggregations: z.optional(
    z.object({ page: z.optional(pageSchema), transitions: z.optional(z.object({ page: pageSchema })) }),
  ),
});

function readResource(name: string): Record<string, unknown> {
  return JSON.parse(readFileSync(getPackagePath('resources', 'opensearch', `${name}.json`), 'utf8')) as Record<
    string,
    unknown
  >;
}

async function requestJson<Reply>(
  cluster: ClusterClient,
  method: Request['method'],
  path: string,
  body: object,
): Promise<Reply> {
  try {
    const response = await cluster.request(method, path, JSON.stringify(body));
    const text = String(await readBody(response, MAX_REPLY_BYTES));
    const reply = tryOrUndefined(() => JSON.parse(text) as Reply & { error?: { root_cause?: { reason: string }[] } });
    const reason = reply?.error?.root_cause?.[0]?.reason;
    if (response.statusCode >= 300)
      throw new Error(`${createHttpError(response).message}${reason ? ` (${truncateText(reason, 300)})` : ''}`);
    if (!reply) throw new Error(`response to ${method} ${path} is not JSON`);
    return reply;
  } catch (error) {
    throw new UserError(`Cannot use ${cluster.origin}: ${describeFailure(error)}.`);
  }
}

function getIndexPatterns({ prefix }: ClusterClient, patterns: string): string[] {
  return patterns.split(',').map((pattern) => `${prefix}-${pattern}`);
}

/** Throws if an index predates the template: it would silently give wrong results. Returns whether any index exists. */
async function checkMappings(cluster: ClusterClient, indices: string[]): Promise<boolean> {
  type Capabilities = { indices: string[]; fields: Record<string, { text?: { indices?: string[] } }> };
  const capabilities = await requestJson<Capabilities>(
    cluster,
    'POST',
    `${indices.join()}/_field_caps?fields=agent.id`,
    {},
  );
  if (!capabilities.fields || !capabilities.indices)
    throw new UserError(`${cluster.origin} is not OpenSearch or Elasticsearch.`);
  const dynamicMapping = capabilities.fields['agent.id']?.text;
  if (!dynamicMapping) return capabilities.indices.length > 0;
  const names = truncateText((dynamicMapping.indices ?? capabilities.indices).join(', '), 300);
  throw new UserError(
    `These indices were made without Picket's template: ${names}. After picket fleet setup, reindex or delete them.`,
  );
}

export async function installTemplate(cluster: ClusterClient, eventShardCount: number): Promise<void> {
  await requestJson(cluster, 'PUT', '_ingest/pipeline/picket', readResource('pipeline'));
  const { template, priority } = readResource('index-template') as { template: { settings: object }; priority: number };
  for (const [stream, shardCount] of Object.entries({ events: eventShardCount, alerts: 1, heartbeats: 1 })) {
    const name = `${cluster.prefix}-${stream}`;
    const settings = { ...template.settings, number_of_shards: shardCount };
    await requestJson(cluster, 'PUT', `_index_template/${name}`, {
      index_patterns: [`${name}-*`],
      priority,
      template: { ...template, settings },
    });
  }
  for (const name of Object.keys(INDEX_PATTERNS_BY_QUERY))
    await requestJson(cluster, 'PUT', `_scripts/picket-${name}`, {
      script: { lang: 'mustache', source: readResource(name) },
    });
  await checkMappings(cluster, getIndexPatterns(cluster, 'events-*,alerts-*,heartbeats-*'));
}

/** Every page of a query's buckets. */
export async function runQuery<Bucket>(
  cluster: ClusterClient,
  name: keyof typeof INDEX_PATTERNS_BY_QUERY,
  params: object,
): Promise<Bucket[]> {
  const indices = getIndexPatterns(cluster, INDEX_PATTERNS_BY_QUERY[name]);
  if (!(await checkMappings(cluster, indices)))
    throw new UserError(`${cluster.origin} has no index called ${indices.join(' or ')}.`);
  const buckets: Bucket[] = [];
  const requestedKeys = new Set<string>();
  for (let afterKey: string | undefined = ''; afterKey !== undefined;) {
    if (requestedKeys.has(afterKey) || requestedKeys.size === MAX_PAGES)
      throw new UserError(`${cluster.origin} repeats a page, or has more than ${MAX_PAGES} pages.`);
    requestedKeys.add(afterKey);
    const body: object = { source: readResource(name), params: { ...params, after: afterKey } };
    const { data: reply } = searchReplySchema.safeParse(
      await requestJson(cluster, 'POST', `${indices.join()}/_search/template`, body),
    );
    if (reply && (reply.timed_out || reply._shards.failed > 0))
      throw new UserError(`${cluster.origin} could search only a part of its indices.`);
    const page = (reply?.aggregations?.transitions ?? reply?.aggregations)?.page;
    if (!page) throw new UserError(`Response from ${cluster.origin} is not a search result.`);
    buckets.push(...(page.buckets as Bucket[]));
    afterKey = page.after_key?.key;
  }
  return buckets;
}
