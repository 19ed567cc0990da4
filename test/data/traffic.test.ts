import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { CaptureReader } from '../../electron/agent/detectors/traffic/packets/capture-reader.ts';
import { TCP, UDP, type Packet } from '../../electron/agent/detectors/traffic/packets/packet.ts';
import { getDataPath, hasData, readTable } from '../../lab/data.ts';
import { loadAllApps, loadCapture } from '../../lab/traffic/captures.ts';
import { collectBeaconAlerts, collectBenignAlerts, evaluateEpisodes } from '../../lab/traffic/episodes.ts';
import { countAbove, evaluateDrift, evaluatePoisoning, scoreFrames } from '../../lab/traffic/frame-reports.ts';
import { extractFrames } from '../../lab/traffic/frames.ts';
import { METHODS } from '../../lab/traffic/methods.ts';
import { loadDesktopStream } from '../../lab/traffic/streams.ts';

function readCapture<T>(bytes: Buffer, selectValue: (packet: Packet) => T) {
  const values: T[] = [];
  const reader = new CaptureReader((packet) => values.push(selectValue(packet)));
  reader.push(bytes);
  reader.end();
  return { values, reader };
}

describe.runIf(hasData)('captures', () => {
  test('every format sample gives its expected counts', () => {
    const rows = readTable('network/format-samples/expected.csv');
    expect(rows).toHaveLength(15);
    for (const { file, packets, wire_bytes, earliest_time } of rows) {
      const { values, reader } = readCapture(
        readFileSync(getDataPath(`network/format-samples/${file}`)),
        ({ time }) => time,
      );
      expect([file, reader.packetCount, reader.byteCount]).toEqual([file, Number(packets), Number(wire_bytes)]);
      expect(Math.min(...values) / 1000).toBeCloseTo(Number(earliest_time), 5);
    }
  });

  test.each(['westermo/right', 'lemay-modbus/characterization'])('%s decodes as its table says', (name) => {
    const formatPacketFields = ({
      protocol,
      source,
      destination,
      sourcePort,
      destinationPort,
      flags,
      length,
    }: Packet) =>
      [
        length,
        source,
        destination,
        ...([TCP, UDP].includes(protocol) ? [sourcePort, destinationPort, flags] : []),
      ].join();
    const { values } = readCapture(
      gunzipSync(readFileSync(getDataPath(`network/${name}.pcap.gz`))),
      formatPacketFields,
    );
    expect(values).toEqual(loadCapture(name).map(formatPacketFields));
  });

  test('the attacker of each episode is named, both beacons are recorded, and benign captures do not notify', () => {
    expect(evaluateEpisodes().filter(({ isVisible, alert }) => isVisible && !alert)).toEqual([]);
    expect(collectBeaconAlerts().map((alert) => alert?.picket.notified)).toEqual([false, false]);
    expect(
      Object.values(collectBenignAlerts())
        .flat()
        .filter(({ picket }) => picket.notified),
    ).toEqual([]);
  });

  test('the ensemble flags 94% of held-out scan and brute-force frames at 1% of benign ones', () => {
    const { scoresByAttack, threshold } = scoreFrames(
      extractFrames(loadDesktopStream('held out')),
      METHODS['adaptive ensemble'],
    );
    const scores = [...scoresByAttack.get('westermo-scan')!, ...scoresByAttack.get('westermo-ssh')!];
    expect(countAbove(scores, threshold) / scores.length).toBeGreaterThanOrEqual(0.94);
  });

  test('the ensemble follows drift and resists poisoning', () => {
    const drift = evaluateDrift(loadAllApps());
    expect(drift['adaptive ensemble']).toBeLessThanOrEqual(drift['fixed PCA'] / 2);
    const recallLoss = Object.fromEntries(
      evaluatePoisoning('held out').map(({ method, cleanRecall, poisonedRecall }) => [
        method,
        cleanRecall - poisonedRecall,
      ]),
    );
    expect(recallLoss['adaptive ensemble']).toBeLessThanOrEqual(recallLoss['periodic retraining'] / 2);
  });
});
