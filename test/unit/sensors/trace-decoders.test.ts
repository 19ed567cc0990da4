// Records laid out as Microsoft's MOF classes and manifests, and Apple's es_message_t, describe them.
import { describe, expect, test } from 'vitest';
import { parseQuarantine, parseZoneIdentifier } from '../../../native/file-attributes.ts';
import { createEsloggerDecoder } from '../../../native/macos/eslogger.ts';
import { EtwDecoder, type EtwEvent } from '../../../native/windows/etw/decoder.ts';
import { readEventRecord } from '../../../native/windows/etw/session.ts';
import { formatSid } from '../../../native/windows/system.ts';

const encodeUint32 = (value: number) => Buffer.from(Uint32Array.of(value).buffer);
const encodeUint64 = (value: number | bigint) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
const encodeWideString = (text: string) => Buffer.from(`${text}\0`, 'utf16le');
const encodeSid = (authority: number, ...subAuthorities: number[]) =>
  Buffer.concat([Buffer.of(1, subAuthorities.length, 0, 0, 0, 0, 0, authority), ...subAuthorities.map(encodeUint32)]);

const CREATION_TIME = Date.UTC(2027, 0, 2);
const FILETIME = encodeUint64(BigInt(CREATION_TIME + 11_644_473_600_000) * 10_000n);
const IMAGE = encodeWideString('\\Device\\HarddiskVolume3\\Tools\\a-long-program-name.exe');

describe('ETW', () => {
  const createDecoder = () =>
    new EtwDecoder({
      resolveAccount: formatSid,
      resolvePath: (path) => path.replace('\\Device\\HarddiskVolume3', 'C:'),
    });
  const createEtwEvent = (provider: EtwEvent['provider'], id: number, version: number, ...fields: Buffer[]) => ({
    provider,
    id,
    version,
    pid: 77,
    time: CREATION_TIME + 5,
    data: Buffer.concat(fields),
  });
  const createLoggerEvent = (opcode: number, version: number) =>
    createEtwEvent(
      'kernelLogger',
      opcode,
      version,
      encodeUint64(0xf1),
      encodeUint32(4242),
      encodeUint32(1000),
      encodeUint32(1),
      encodeUint32(3),
      encodeUint64(0xd7),
      ...(version >= 4 ? [encodeUint32(0)] : []),
      encodeUint64(0xffff8000),
      encodeUint64(0),
      encodeSid(5, 21, 7, 1001),
      Buffer.from('a-long-program\0'),
      encodeWideString('tool --é "x y"'),
      encodeWideString(''),
      encodeWideString(''),
    );
  const createProviderEvent = (version: number) =>
    version >= 3
      ? createEtwEvent(
          'process',
          1,
          version,
          encodeUint32(4242),
          encodeUint64(9),
          FILETIME,
          encodeUint32(1000),
          encodeUint64(8),
          encodeUint32(1),
          encodeUint32(0),
          encodeUint32(1),
          encodeUint32(0),
          encodeSid(16, 8192),
          IMAGE,
          encodeUint32(0),
        )
      : createEtwEvent(
          'process',
          1,
          version,
          encodeUint32(4242),
          FILETIME,
          encodeUint32(1000),
          encodeUint32(1),
          ...(version > 0 ? [encodeUint32(0)] : []),
          IMAGE,
        );
  const expectedStart = {
    type: 'process',
    pid: 4242,
    parentPid: 1000,
    start: CREATION_TIME,
    details: {
      name: 'a-long-program-name.exe',
      executable: 'C:\\Tools\\a-long-program-name.exe',
      commandLine: 'tool --é "x y"',
      user: 'S-1-5-21-7-1001',
    },
  };

  test.each([
    [3, 0],
    [4, 1],
    [4, 2],
    [4, 3],
    [4, 4],
  ])('joins logger version %i with provider version %i, in either order', (loggerVersion, providerVersion) => {
    for (const eventPair of [
      [createLoggerEvent(1, loggerVersion), createProviderEvent(providerVersion)],
      [createProviderEvent(providerVersion), createLoggerEvent(1, loggerVersion)],
    ]) {
      const decoder = createDecoder();
      expect(eventPair.flatMap((etwEvent) => decoder.decodeEvent(etwEvent))).toEqual([expectedStart]);
    }
  });

  test('an unpaired start record is reported before its exit, or after a timeout', () => {
    const decoder = createDecoder();
    expect(
      [createLoggerEvent(1, 4), createLoggerEvent(2, 4)].flatMap((record) => decoder.decodeEvent(record)),
    ).toMatchObject([
      { type: 'process', details: { name: 'a-long-program' } },
      { type: 'exit', pid: 4242, exitCode: 3 },
    ]);
    decoder.decodeEvent(createProviderEvent(3));
    expect([decoder.flushStarts(CREATION_TIME + 100).length, decoder.flushStarts(CREATION_TIME + 2000).length]).toEqual(
      [0, 1],
    );
  });

  test('a write is named through the open that came before it, once', () => {
    const createOpenEvent = (id: number) =>
      createEtwEvent(
        'file',
        id,
        1,
        encodeUint64(1),
        encodeUint64(0xabc),
        encodeUint32(5),
        encodeUint32(0),
        encodeUint32(0),
        encodeUint32(0),
        IMAGE,
      );
    const writeEvent = createEtwEvent(
      'file',
      16,
      1,
      encodeUint64(0),
      encodeUint64(2),
      encodeUint64(0xabc),
      encodeUint64(0xdef),
      encodeUint32(5),
      encodeUint32(10),
      encodeUint32(0),
      encodeUint32(0),
    );
    const deleteEvent = createEtwEvent(
      'file',
      26,
      1,
      encodeUint64(1),
      encodeUint64(0xabc),
      encodeUint64(0xdef),
      encodeUint64(0),
      encodeUint32(5),
      encodeUint32(13),
      IMAGE,
    );
    const decoder = createDecoder();
    const expectedWrites = [{ type: 'write', pid: 77, path: 'C:\\Tools\\a-long-program-name.exe' }];
    expect(
      [createOpenEvent(12), writeEvent, writeEvent, createOpenEvent(30), deleteEvent].map((record) =>
        decoder.decodeEvent(record),
      ),
    ).toEqual([[], expectedWrites, [], expectedWrites, expectedWrites]);
  });

  test('an EVENT_RECORD gives its provider, id and data', () => {
    const guid = Buffer.from('d62cfb227b0e2b42a0c72fad1fd0e716', 'hex');
    const record = Buffer.concat([
      Buffer.alloc(12),
      encodeUint32(77),
      FILETIME,
      guid,
      Buffer.of(1, 0, 3),
      Buffer.alloc(43),
      Buffer.of(2, 0),
      encodeUint64(0),
      encodeUint64(0x1000),
      encodeUint64(0),
    ]);
    const decodedRecord = readEventRecord(record, (pointer, length) => Buffer.from(`${pointer} ${length}`));
    expect(decodedRecord).toEqual({
      provider: 'process',
      id: 1,
      version: 3,
      pid: 77,
      time: CREATION_TIME,
      data: Buffer.from('4096 2'),
    });
  });
});

test('eslogger: a fork, an exec, writes, a gap and an exit', () => {
  const createProcess = (pid: number, path: string) => ({
    audit_token: { pid, euid: 0 },
    ppid: 1,
    original_ppid: 500,
    start_time: '2027-01-02T00:00:00.000123Z',
    executable: { path },
  });
  const createMessage = (global_seq_num: number, event: object) => ({
    schema_version: 1,
    time: '2027-01-02T00:00:01.000000999Z',
    global_seq_num,
    process: createProcess(600, '/bin/zsh'),
    event,
  });
  const traceEvents = [
    createMessage(0, { fork: { child: createProcess(601, '/bin/zsh') } }),
    createMessage(1, {
      exec: {
        target: createProcess(600, '/usr/bin/curl'),
        args: ['curl', '-O', 'a b'],
        env: ['TOKEN=hunter2'],
        cwd: { path: '/tmp' },
      },
    }),
    createMessage(2, { close: { modified: false, target: { path: '/read' } } }),
    createMessage(3, {
      rename: {
        source: { path: '/a' },
        destination_type: 1,
        destination: { new_path: { dir: { path: '/d' }, filename: 'b' } },
      },
    }),
    createMessage(9, { exit: { stat: 256 } }),
  ].flatMap(createEsloggerDecoder());
  const detailedEvents = traceEvents.map((item) => ({
    ...item,
    details: 'getDetails' in item ? item.getDetails?.() : undefined,
  }));
  expect(detailedEvents).toMatchObject([
    { type: 'process', pid: 601, parentPid: 500, start: CREATION_TIME, details: undefined },
    {
      type: 'process',
      pid: 600,
      time: CREATION_TIME + 1000,
      details: { name: 'curl', commandLine: 'curl -O a b', workingDirectory: '/tmp', user: 'root' },
    },
    { type: 'write', pid: 600, path: '/a' },
    { type: 'write', pid: 600, path: '/d/b' },
    { type: 'lost', count: 5 },
    { type: 'exit', pid: 600, exitCode: 1 },
  ]);
  expect(JSON.stringify(detailedEvents)).not.toContain('hunter2');
});

test('the download origin is parsed from Zone.Identifier and the quarantine attribute', () => {
  expect(parseZoneIdentifier('[ZoneTransfer]\r\nZoneId=3\r\nHostUrl=https://u:p@example.org/a.exe?token=1\r\n')).toBe(
    'https://example.org/a.exe',
  );
  expect(parseZoneIdentifier('[ZoneTransfer]\r\nZoneId=3\r\nHostUrl=about:internet')).toBe('the internet');
  expect(parseZoneIdentifier('[ZoneTransfer]\r\nZoneId=0')).toBeUndefined();
  expect(parseQuarantine('0083;6b36ec80;Safari;F00D')).toBe('Safari');
});
