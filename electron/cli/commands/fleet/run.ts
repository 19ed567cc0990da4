import { ClusterClient } from '../../../agent/forwarding/cluster-client.ts';
import { installTemplate, runQuery } from '../../../agent/forwarding/fleet-index.ts';
import { PACK_NAME_PATTERN } from '../../../protocol/content.ts';
import { UserError } from '../../../common/errors.ts';
import type { PicketRecord } from '../../../protocol/events/record.ts';
import { getSeverityRank, type Severity } from '../../../protocol/events/severity.ts';
import { escapeControlCharacters } from '../../../common/text.ts';
import { formatLocalTime, parseTime } from '../../../common/time.ts';
import { EXIT_CODE, exitWhenOutputFails, formatJsonLines, writeOutput, type CommonOptions } from '../../output.ts';

export interface FleetOptions extends CommonOptions {
  url?: string;
  index?: string;
  username?: string;
  passwordFile?: string;
  apiKeyFile?: string;
  caFile?: string;
  certFile?: string;
  keyFile?: string;
}

interface TopHit<Fields = object> {
  hits: { hits: [{ _source: PicketRecord & { host: { name: string }; agent: { id: string } } & Fields }] };
}

async function withCluster<T>(options: FleetOptions, callback: (cluster: ClusterClient) => Promise<T>): Promise<T> {
  exitWhenOutputFails();
  const { url = '', index, username, passwordFile, apiKeyFile, caFile, certFile, keyFile } = options;
  if (!/^https?:\/\/[^@?#]+$/i.test(url) || !URL.canParse(url))
    throw new UserError("Give the server's address, with no password in it: --url https://HOST:9200");
  if (index !== undefined && !PACK_NAME_PATTERN.test(index))
    throw new UserError('--index takes lower-case letters, digits, dots and hyphens.');
  if (!username !== !passwordFile) throw new UserError('--username and --password-file go together.');
  const files = {
    password_file: passwordFile,
    api_key_file: apiKeyFile,
    ca_file: caFile,
    cert_file: certFile,
    key_file: keyFile,
  };
  const cluster = new ClusterClient({ type: 'opensearch', url, index, username, ...files }, { bypass: [] });
  return callback(cluster).finally(() => cluster.close());
}

async function printResults<T>(
  items: T[],
  toCells: (item: T) => string[],
  emptyMessage: string,
  { json }: FleetOptions,
): Promise<void> {
  if (items.length > 0) process.exitCode = EXIT_CODE.findings;
  if (json) return writeOutput(formatJsonLines(items));
  const rows = items.map((item) => toCells(item).map(escapeControlCharacters));
  const widths = rows[0]?.map((_, column) => rows.reduce((width, row) => Math.max(width, row[column]!.length), 0));
  const lines = rows.map(
    (row) =>
      `${row
        .map((cell, column) => cell.padEnd(widths![column]!))
        .join('  ')
        .trimEnd()}\n`,
  );
  await writeOutput(lines.join('') || `${emptyMessage}\n`);
}

export async function installFleetTemplate(shards: string, options: FleetOptions): Promise<void> {
  if (!/^[1-9]\d{0,2}$/.test(shards)) throw new UserError('--shards takes a number from 1 to 999.');
  await withCluster(options, (cluster) => installTemplate(cluster, Number(shards)));
  await writeOutput(
    options.json ? formatJsonLines([{ installed: true }]) : 'Installed the index template and the queries.\n',
  );
}

export async function listOpenIncidents(options: FleetOptions): Promise<void> {
  type Bucket = { key: { key: string }; opened: { records: { worst: TopHit } } };
  const buckets = await withCluster(options, (cluster) => runQuery<Bucket>(cluster, 'open-incidents', {}));
  const incidents = buckets.map(({ key, opened }) => {
    const { host, agent, picket, message, '@timestamp': time } = opened.records.worst.hits.hits[0]._source;
    // An incident that was reopened may have outlived its alerts.
    const severity: Severity = picket?.severity ?? 'info';
    return { host: host.name, agent: agent.id, incident: key.key.slice(agent.id.length + 1), severity, time, message };
  });
  incidents.sort(
    (a, b) => getSeverityRank(b.severity) - getSeverityRank(a.severity) || Date.parse(b.time) - Date.parse(a.time),
  );
  await printResults(
    incidents,
    (item) => [formatLocalTime(item.time), item.severity, item.host, item.incident, item.message],
    'No incident is open.',
    options,
  );
}

export async function listSilentHosts(since: string, options: FleetOptions): Promise<void> {
  type Bucket = { last: TopHit<{ event: { ingested: string }; agent: { version: string } }> };
  const params = { since: new Date(parseTime(since, 'start', Date.now())).toISOString() };
  const buckets = await withCluster(options, (cluster) => runQuery<Bucket>(cluster, 'silent-machines', params));
  const hosts = buckets.map(({ last }) => {
    const { host, agent, event, picket } = last.hits.hits[0]._source;
    return { host: host.name, agent: agent.id, version: agent.version, last: event.ingested, ...picket };
  });
  hosts.sort((a, b) => Date.parse(b.last) - Date.parse(a.last));
  await printResults(
    hosts,
    (item) => [item.host, `last heard ${formatLocalTime(item.last)}`, `Picket ${item.version}`],
    'No machine is silent.',
    options,
  );
}

export async function findHash(hashInput: string, options: FleetOptions): Promise<void> {
  type Bucket = { doc_count: number; first: { value: number }; files: { buckets: { key: string }[] }; last: TopHit };
  const hash = hashInput.trim().toLowerCase();
  if (!/^[\da-f]{32}([\da-f]{8}|[\da-f]{32})?$/.test(hash))
    throw new UserError('A hash is an MD5, SHA-1 or SHA-256 in hexadecimal.');
  const buckets = await withCluster(options, (cluster) => runQuery<Bucket>(cluster, 'hash', { hash }));
  const hosts = buckets.map(({ doc_count, first, files, last }) => {
    const { host, agent, process, '@timestamp': time } = last.hits.hits[0]._source;
    const paths = files.buckets.length > 0 ? files.buckets.map(({ key }) => key) : [process?.executable ?? ''];
    return {
      host: host.name,
      agent: agent.id,
      first: new Date(first.value).toISOString(),
      last: time,
      records: doc_count,
      paths,
    };
  });
  hosts.sort((a, b) => Date.parse(a.first) - Date.parse(b.first));
  await printResults(
    hosts,
    (item) => [item.host, `first seen ${formatLocalTime(item.first)}`, item.paths.join(', ')],
    'No machine has seen it.',
    options,
  );
}
