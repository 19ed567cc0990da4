import Sqlite from 'better-sqlite3';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { locateInstance } from '../../electron/instance/paths.ts';
import { startHttpServer } from '../support/file-server.ts';
import {
  createCollectingHandler,
  ForwardingSandbox,
  createNumberedEvents,
  extractEventNumbers,
  createSecretFile,
  createRange,
  type ReceivedRecord,
} from '../support/forwarding.ts';
import { EICAR } from '../support/samples.ts';

describe('a webhook', () => {
  test('gets a live alert as ECS, with heartbeats, and a clean restart repeats nothing', async () => {
    const receivedRecords: ReceivedRecord[] = [];
    const sandbox = await new ForwardingSandbox(
      [{ type: 'webhook', url: (await startHttpServer(createCollectingHandler(receivedRecords))).url }],
      {
        heartbeat_seconds: 1,
      },
    ).start();
    writeFileSync(join(sandbox.watchedDirectory, 'sample'), EICAR);
    const alert = await sandbox.waitForAlert('detector:scan');
    await expect
      .poll(() => receivedRecords)
      .toContainEqual(
        expect.objectContaining({
          message: alert.message,
          event: expect.objectContaining({ ...alert.event, id: expect.any(String) }),
          related: { hash: expect.arrayContaining([alert.file!.hash!.sha256]) },
        }),
      );
    await expect
      .poll(() => receivedRecords.findLast(({ event }) => event.action === 'heartbeat'))
      .toMatchObject({
        agent: { version: (await sandbox.getStatus())!.version },
        picket: {
          heartbeat: { ready: true, paused: false, open_incidents: 1, coverage: { files: { state: 'running' } } },
          checkpoint: { signature: expect.any(String) },
        },
      });

    await sandbox.stop();
    expect(receivedRecords.map(({ event }) => event.action)).toContain('agent-stopped');
    await (await sandbox.start()).waitUntilForwarded();
    const sequences = receivedRecords.flatMap(({ event }) => event.sequence ?? []);
    expect(sequences).toEqual(createRange(sequences.length).map((index) => index + 1));
  });

  test('misses nothing after the history was truncated', async () => {
    const receivedRecords: ReceivedRecord[] = [];
    const sandbox = await new ForwardingSandbox([
      { type: 'webhook', url: (await startHttpServer(createCollectingHandler(receivedRecords))).url },
    ]).start();
    await sandbox.waitUntilForwarded();
    await sandbox.stop();
    const database = new Sqlite(locateInstance({ data: sandbox.dataDirectory }).database);
    database.exec("UPDATE state SET value = json_set(value, '$[0].sequence', 50) WHERE key = 'forwarded'").close();
    await (await sandbox.start()).importRecords(createNumberedEvents(0, 100));
    await expect.poll(() => extractEventNumbers(receivedRecords)).toEqual(createRange(100));
  });

  test('gets only the events that it asks for, and every alert', async () => {
    const [filteredRecords, alertOnlyRecords]: ReceivedRecord[][] = [[], []];
    const sandbox = await new ForwardingSandbox([
      { type: 'webhook', url: (await startHttpServer(createCollectingHandler(filteredRecords))).url, events: 'pid:<3' },
      {
        type: 'webhook',
        name: 'alerts',
        url: (await startHttpServer(createCollectingHandler(alertOnlyRecords))).url,
        events: false,
      },
    ]).start();
    await sandbox.importRecords(createNumberedEvents(0, 3000));
    writeFileSync(join(sandbox.integrityDirectory, 'new'), 'x');
    await expect
      .poll(() =>
        [filteredRecords, alertOnlyRecords].every((records) => records.some(({ event }) => event.kind === 'alert')),
      )
      .toBe(true);
    expect([
      extractEventNumbers(filteredRecords),
      extractEventNumbers(alertOnlyRecords),
      (await sandbox.getForwardingStatus())!.lost,
    ]).toEqual([[0, 1, 2], [], 0]);
  });

  test('waits as long as a 429 asks, and splits what is too large', async () => {
    const receivedRecords: ReceivedRecord[] = [];
    const requestTimes: number[] = [];
    const { url } = await startHttpServer((request, response, body) => {
      if (requestTimes.push(performance.now()) === 1) response.writeHead(429, { 'retry-after': '3' }).end();
      else if (body.length > 20_000) response.writeHead(413).end();
      else createCollectingHandler(receivedRecords)(request, response, body);
    });
    const sandbox = await new ForwardingSandbox([{ type: 'webhook', url }]).start();
    await sandbox.importRecords([
      ...createNumberedEvents(0, 300),
      { ...createNumberedEvents(0, 1)[0], message: 'x'.repeat(30_000) },
    ]);
    await sandbox.waitUntilForwarded();
    expect([extractEventNumbers(receivedRecords), await sandbox.getForwardingStatus()]).toMatchObject([
      createRange(300),
      { refused: 1, lost: 0 },
    ]);
    expect(requestTimes[1] - requestTimes[0]).toBeGreaterThan(2900);
  });

  test.each([400, 413])('that answers %i to everything loses nothing, and is a problem', async (status) => {
    const receivedRecords: ReceivedRecord[] = [];
    let [isBroken, requestCount] = [true, 0];
    const { url } = await startHttpServer((request, response, body) =>
      isBroken && ++requestCount
        ? response.writeHead(status).end()
        : createCollectingHandler(receivedRecords)(request, response, body),
    );
    const sandbox = await new ForwardingSandbox([]).start();
    await sandbox.importRecords(createNumberedEvents(0, 900));
    sandbox.configureForwarding([{ type: 'webhook', url }]);
    await expect
      .poll(async () => (await sandbox.getStatus())!.problems)
      .toEqual([expect.stringMatching(`^Records .*${status}`)]);
    expect(await sandbox.getForwardingStatus()).toMatchObject({ state: 'retrying', lost: 0, refused: 0 });
    expect(requestCount).toBeLessThan(100);
    isBroken = false;
    await sandbox.waitUntilForwarded();
    expect(extractEventNumbers(receivedRecords)).toEqual(createRange(900));
  });

  test('that refuses some records gets the others, and the refused ones once it takes them', async () => {
    const receivedRecords: ReceivedRecord[] = [];
    let isStrict = true;
    const { url } = await startHttpServer((request, response, body) =>
      isStrict && /"start (7|1\d)"/.test(body)
        ? response.writeHead(400).end()
        : createCollectingHandler(receivedRecords)(request, response, body),
    );
    const sandbox = await new ForwardingSandbox([{ type: 'webhook', url }]).start();
    await sandbox.importRecords(createNumberedEvents(0, 30));
    await expect
      .poll(() => extractEventNumbers(receivedRecords))
      .toEqual(createRange(30).filter((eventNumber) => eventNumber !== 7 && (eventNumber < 10 || eventNumber > 19)));
    await sandbox.waitUntilForwarded();
    expect((await sandbox.runCli('status')).stdout).toMatch(/11 refused/);
    expect((await sandbox.getStatus())!.problems).toEqual([expect.stringMatching(/refused 11 records.*400/)]);

    await sandbox.stop();
    isStrict = false;
    await sandbox.start();
    await expect
      .poll(() => sandbox.getForwardingStatus())
      .toMatchObject({ state: 'running', lag: 0, refused: 0, lost: 0 });
    expect([extractEventNumbers(receivedRecords).sort((a, b) => a - b), (await sandbox.getStatus())!.problems]).toEqual(
      [createRange(30), []],
    );
  });

  test('that has refused 1,000 records loses the oldest to a bad record, and none to its own fault', async () => {
    const receivedRecords: ReceivedRecord[] = [];
    let isStrict = true;
    const isRefused = (eventNumber: number) => isStrict && (eventNumber <= 1000 || eventNumber >= 1005);
    const { url } = await startHttpServer((request, response, body) =>
      extractEventNumbers(JSON.parse(body)).some(isRefused)
        ? response.writeHead(400).end()
        : createCollectingHandler(receivedRecords)(request, response, body),
    );
    const sandbox = await new ForwardingSandbox([{ type: 'webhook', url }]).start();
    await sandbox.waitUntilForwarded();
    await sandbox.importRecords(createNumberedEvents(0, 1000));
    await expect.poll(() => sandbox.getForwardingStatus()).toMatchObject({ state: 'retrying', refused: 1000, lost: 0 });
    await sandbox.importRecords(createNumberedEvents(1000, 5));
    expect((await sandbox.waitForEvent('action:gap')).picket?.lost).toBe(1);
    await sandbox.waitUntilForwarded();
    await sandbox.importRecords(createNumberedEvents(1005, 20));
    await expect
      .poll(() => sandbox.getForwardingStatus())
      .toMatchObject({ state: 'retrying', lag: 20, refused: 1000, lost: 1 });
    isStrict = false;
    await expect
      .poll(() => extractEventNumbers(receivedRecords).sort((a, b) => a - b))
      .toEqual(createRange(1025).slice(1));
  });

  test('that refuses heartbeats gets every record, and is a problem', async () => {
    const receivedRecords: ReceivedRecord[] = [];
    const { url } = await startHttpServer((request, response, body) =>
      body.includes('"heartbeat"')
        ? response.writeHead(400).end()
        : createCollectingHandler(receivedRecords)(request, response, body),
    );
    const sandbox = await new ForwardingSandbox([{ type: 'webhook', url }], { heartbeat_seconds: 1 }).start();
    await sandbox.importRecords(createNumberedEvents(0, 3000));
    await expect.poll(() => extractEventNumbers(receivedRecords).length).toBe(3000);
    expect((await sandbox.getStatus())!.problems).toEqual([expect.stringMatching(/^Heartbeats .*400/)]);
  });

  test('whose 200 has a body that never ends gets every record once', async () => {
    const receivedRecords: ReceivedRecord[] = [];
    const { url } = await startHttpServer((_request, response, body) => {
      receivedRecords.push(...JSON.parse(body));
      const timer = setInterval(() => response.write('.'), 50);
      response.on('close', () => clearInterval(timer));
    });
    const sandbox = await new ForwardingSandbox([{ type: 'webhook', url }]).start();
    await sandbox.importRecords(createNumberedEvents(0, 20));
    await expect.poll(() => extractEventNumbers(receivedRecords)).toEqual(createRange(20));
  });

  test('that refuses or redirects shows in status, and no secret shows anywhere', async () => {
    const redirectedRecords: ReceivedRecord[] = [];
    const location = (await startHttpServer(createCollectingHandler(redirectedRecords))).url;
    const tokens: unknown[] = [];
    const { url } = await startHttpServer(({ headers, url: path }, response) => {
      tokens.push(headers.authorization);
      response.writeHead(307, `${path} ${headers.authorization}`, { location }).end(headers.authorization);
    });
    const sandbox = await new ForwardingSandbox([]).start();
    sandbox.configureForwarding([
      { type: 'webhook', url: `${url}/hunter2`, token_file: createSecretFile('\ufeffhunter2\r\n') },
    ]);
    await expect
      .poll(() => sandbox.getForwardingStatus())
      .toMatchObject({ state: 'retrying', error: expect.stringContaining('307') });
    const outputs = [
      (await sandbox.runCli('status')).stdout,
      await sandbox.getStatus(),
      await sandbox.listEvents(),
      await sandbox.listAlerts(),
      sandbox.stderrText,
    ];
    expect(outputs[0]).toMatch(/forwarding +retrying +webhook .* behind; server returned HTTP 307/);
    expect([JSON.stringify(outputs).includes('hunter2'), tokens[0], redirectedRecords]).toEqual([
      false,
      'Bearer hunter2',
      [],
    ]);
  });

  test('that is down while retention removes records is told how many', async () => {
    const receivedRecords: ReceivedRecord[] = [];
    let isUp = false;
    const { url } = await startHttpServer((request, response, body) =>
      isUp ? createCollectingHandler(receivedRecords)(request, response, body) : response.writeHead(503).end(),
    );
    const sandbox = await new ForwardingSandbox([{ type: 'webhook', url }], {}, { retention: { days: 1 } }).start();
    const expiredEvents = createNumberedEvents(0, 6000).map((event, index) => ({
      ...event,
      '@timestamp': `2020-01-0${1 + Math.floor(index / 2000)}T12:00:00.000Z`,
    }));
    await sandbox.importRecords(expiredEvents);
    await sandbox.stop();
    await sandbox.start();
    await expect.poll(async () => (await sandbox.listEvents('pid:5')).length).toBe(0);
    await sandbox.stop();
    isUp = true;
    await (await sandbox.start()).waitUntilForwarded();
    await expect.poll(() => receivedRecords.filter(({ event }) => event.action === 'gap')).toHaveLength(1);
    const sequences = new Set(receivedRecords.flatMap(({ event }) => event.sequence ?? []));
    const missingCount = Math.max(...sequences) - sequences.size;
    expect(missingCount).toBeGreaterThan(0);
    expect([
      receivedRecords.find(({ event }) => event.action === 'gap')!.picket!.lost,
      (await sandbox.getForwardingStatus())!.lost,
    ]).toEqual([missingCount, missingCount]);
  });
});
