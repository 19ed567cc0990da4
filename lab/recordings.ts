// Loads the public recordings and rules in Picket's formats.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseRuleFile, type RuleFile } from '../electron/agent/detectors/sigma/rule-file.ts';
import { parseSysmonEvent } from '../electron/agent/replay/sysmon.ts';
import { isProcessStart } from '../electron/protocol/events/event-types.ts';
import type { PicketRecord } from '../electron/protocol/events/record.ts';
import { createLazyGetter } from '../electron/common/lazy.ts';
import { getDataPath, readLines } from './data.ts';
import { withTemporaryDirectory } from './temporary-directory.ts';

export const LAPTOP_RECORDING = 'host/windows-laptop-intrusion/events.jsonl.gz';
export const OTRF_WINDOWS = 'host/otrf-windows/events.jsonl.gz';
export const OTRF_LINUX = 'host/otrf-linux/log4shell-sysmon.jsonl.gz';
export const SIGMAHQ_RULES = 'sigma/sigmahq/rules.tar.gz';

export interface LabelledEvent {
  event: PicketRecord;
  isIntrusion: boolean;
  recording?: string;
}

/** Parses the events of `file`, with the label fields separated from them. */
export function readEvents(file: string): LabelledEvent[] {
  return readLines(file).map((line): LabelledEvent => {
    const { label, Recording, ...fields } = JSON.parse(line) as { label?: number; Recording?: string };
    return { event: parseSysmonEvent(fields)!, isIntrusion: label === 1, recording: Recording };
  });
}

export function readProcessStarts(file: string): LabelledEvent[] {
  return readEvents(file).filter(({ event }) => isProcessStart(event));
}

export function readRecordings(file: string): Map<string, PicketRecord[]> {
  const recordings = new Map<string, PicketRecord[]>();
  for (const { event, recording = '' } of readEvents(file)) {
    if (!recordings.has(recording)) recordings.set(recording, []);
    recordings.get(recording)!.push(event);
  }
  return recordings;
}

export const loadSigmaHqRules = createLazyGetter((): RuleFile =>
  withTemporaryDirectory((directory) => {
    execFileSync('tar', ['-xzf', getDataPath(SIGMAHQ_RULES), '-C', directory]);
    const names = readdirSync(directory, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.yml'));
    const files = names.sort().map((name) => parseRuleFile(name, readFileSync(join(directory, name), 'utf8')));
    return {
      documents: files.flatMap(({ documents }) => documents),
      problems: files.flatMap(({ problems }) => problems),
    };
  }),
);
