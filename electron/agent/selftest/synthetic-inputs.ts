// Harmless files and synthetic events that the detectors must alert on.
import { pickRandom, createSeededRandom } from '../../ml/random.ts';
import { createEvent } from '../../protocol/events/event-types.ts';
import type { PicketRecord } from '../../protocol/events/record.ts';
import { DAY_MS, MINUTE_MS } from '../../common/time.ts';

// In two parts, so that no scanner flags Picket itself.
export const EICAR = ['X5O!P%@AP[4\\PZX54(P^)7CC)7}$EICAR-STANDARD', '-ANTIVIRUS-TEST-FILE!$H+H*'].join('');
export const INDICATOR_SCRIPT = '#!/bin/sh\n# Picket lists this script as bad, to test itself.\n';
export const MARKER = 'picket-selftest-marker';
export const MARKER_RULE = `
title: Picket's test program was started
id: picket-selftest
level: high
logsource: { category: process_creation }
detection: { marked: { CommandLine|contains: ${MARKER} }, condition: marked }
`;
export const AUTOSTART_ENTRY = '[Desktop Entry]\nType=Application\nExec=/bin/true\n';

const ROUTINE_COMMANDS = ['git status', 'git diff', 'ls -la', 'make build', 'vim notes.md', 'grep -rn word src'];

function createProcessStart(
  time: number,
  pid: number,
  parentName: string,
  executable: string,
  command_line: string,
): PicketRecord {
  const [name, timestamp] = [executable.split('/').at(-1)!, new Date(time).toISOString()];
  const parentProcess = { pid: 1, entity_id: parentName, name: parentName, executable: `/usr/bin/${parentName}` };
  return createEvent('process.start', {
    '@timestamp': timestamp,
    message: `${parentName} started ${name}`,
    user: { name: 'user' },
    process: { pid, entity_id: String(pid), name, start: timestamp, executable, command_line, parent: parentProcess },
  });
}

/** Five days of ordinary process starts, then a document viewer that runs a shell. */
export function createAnomalousStartEvents(): PicketRecord[] {
  const random = createSeededRandom(1);
  const routineStarts = Array.from({ length: (5 * DAY_MS) / (10 * MINUTE_MS) }, (_, index) => {
    const command = pickRandom(ROUTINE_COMMANDS, random);
    return createProcessStart(index * 10 * MINUTE_MS, index + 2, 'bash', `/usr/bin/${command.split(' ')[0]}`, command);
  });
  return [
    ...routineStarts,
    createProcessStart(
      5 * DAY_MS,
      routineStarts.length + 2,
      'evince',
      '/tmp/.x/sh',
      'sh -c "echo cGlja2V0IHRlc3Q= | base64 -d"',
    ),
  ];
}

/** Uses addresses reserved for documentation (RFC 5737). */
export function createPortScanEvents(): PicketRecord[] {
  return Array.from({ length: 200 }, (_, index) =>
    createEvent('network.accept', {
      '@timestamp': new Date(index * 10).toISOString(),
      message: 'A connection came in',
      network: { transport: 'tcp', direction: 'ingress' },
      source: { ip: '203.0.113.9', port: 40_000 + index },
      destination: { ip: '192.0.2.1', port: index + 1 },
    }),
  );
}
