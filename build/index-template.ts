// Generates resources/opensearch/index-template.json from the field table.
import { writeFileSync } from 'node:fs';
import { format, resolveConfig } from 'prettier';
import { getPackagePath } from '../electron/instance/paths.ts';
import { listFieldsWith, type OpenSearchType } from '../electron/protocol/events/fields.ts';

export const TEMPLATE_PATH = getPackagePath('resources', 'opensearch', 'index-template.json');

const MAPPINGS: Record<OpenSearchType, object> = {
  keyword: { type: 'keyword', ignore_above: 1024 },
  'long-keyword': { type: 'keyword', ignore_above: 8191 },
  digest: { type: 'keyword', normalizer: 'lowercase' },
  text: { type: 'match_only_text' },
  ip: { type: 'ip', ignore_malformed: true },
  date: { type: 'date' },
  long: { type: 'long' },
  float: { type: 'float' },
  boolean: { type: 'boolean' },
};
const SENSOR_NAMES = ['connections', 'files', 'logins', 'persistence', 'processes', 'traffic'];

/** Fields that are not in a stored record: forwarding/documents.ts and the ingest pipeline add them. */
const DOCUMENT_FIELDS: Record<string, OpenSearchType> = {
  'agent.id': 'keyword',
  'agent.type': 'keyword',
  'agent.version': 'keyword',
  'event.ingested': 'date',
  'event.severity': 'long',
  'picket.checkpoint.head': 'keyword',
  'picket.checkpoint.key': 'keyword',
  'picket.checkpoint.sequence': 'long',
  'picket.heartbeat.content.added': 'date',
  ...Object.fromEntries(SENSOR_NAMES.map((name) => [`picket.heartbeat.coverage.${name}.state`, 'keyword'])),
  'picket.heartbeat.lag': 'long',
  'picket.heartbeat.lost': 'long',
  'picket.heartbeat.open_incidents': 'long',
  'picket.heartbeat.paused': 'boolean',
  'picket.heartbeat.policy': 'keyword',
  'picket.heartbeat.problems': 'text',
  'picket.heartbeat.ready': 'boolean',
  'picket.heartbeat.refused': 'long',
  'picket.heartbeat.started': 'date',
  'related.hash': 'digest',
  'related.ip': 'ip',
};

export function createIndexTemplate(): object {
  const properties = [...listFieldsWith('openSearch'), ...Object.entries(DOCUMENT_FIELDS)].map(
    ([path, type]): [string, object] => [path, MAPPINGS[type]],
  );
  properties.push([
    'picket.transitions',
    { type: 'nested', properties: { key: { type: 'keyword' }, state: { type: 'long' } } },
  ]);
  return {
    index_patterns: ['picket-events-*', 'picket-alerts-*', 'picket-heartbeats-*'],
    priority: 200,
    template: {
      settings: { codec: 'best_compression', refresh_interval: '10s', default_pipeline: 'picket' },
      mappings: { dynamic: false, properties: Object.fromEntries(properties.sort(([a], [b]) => (a < b ? -1 : 1))) },
    },
  };
}

if (import.meta.main) {
  const options = { ...(await resolveConfig(TEMPLATE_PATH)), filepath: TEMPLATE_PATH };
  writeFileSync(TEMPLATE_PATH, await format(JSON.stringify(createIndexTemplate()), options));
}
