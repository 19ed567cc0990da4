import type { Readable } from 'node:stream';

/** Calls `onValue` with each parsed line. A line longer than `maxLength` or invalid JSON destroys the stream. */
export function readJsonLines(stream: Readable, maxLength: number, onValue: (value: unknown) => void): void {
  let partialLine = '';
  stream.setEncoding('utf8').on('data', (chunk: string) => {
    const lines = chunk.split('\n');
    lines[0] = partialLine + lines[0];
    partialLine = lines.pop()!;
    let values: unknown[];
    try {
      if (partialLine.length > maxLength) throw new Error(`A JSON line exceeds ${maxLength} characters.`);
      values = lines.map((line): unknown => JSON.parse(line));
    } catch (error) {
      stream.destroy(error as Error);
      return;
    }
    for (const value of values) onValue(value);
  });
}

export function toJsonLine(value: unknown): string {
  return `${JSON.stringify(value)}\n`;
}
