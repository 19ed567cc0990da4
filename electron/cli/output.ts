import { once } from 'node:events';
import { styleText } from 'node:util';
import type { InstanceOptions } from '../instance/paths.ts';
import { describeError, getErrorCode } from '../common/errors.ts';
import { toEscapedJson } from '../common/text.ts';

export const EXIT_CODE = { success: 0, findings: 1, error: 2 } as const;

export interface CommonOptions extends InstanceOptions {
  json?: boolean;
}

export type Style = 'red' | 'yellow' | 'green' | 'dim' | 'bold';

export function applyColor(style: Style, text: string): string {
  return process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
}

export function formatJsonLines(values: unknown[]): string {
  return values.map((value) => `${toEscapedJson(value)}\n`).join('');
}

/** Exits on a stdout error: silently for EPIPE, as in `picket events | head`, and otherwise with an error. */
export function exitWhenOutputFails(): void {
  process.stdout.on('error', (error) => {
    if (getErrorCode(error) === 'EPIPE') process.exit();
    console.error(`picket: Cannot write the output: ${describeError(error)}.`);
    process.exit(EXIT_CODE.error);
  });
}

/** Awaits backpressure, so that memory use stays bounded. */
export async function writeOutput(text: string): Promise<void> {
  if (text && !process.stdout.write(text)) await once(process.stdout, 'drain');
}

const PROGRESS_INTERVAL_MS = 100;

/** A progress line on stderr that is rewritten in place. */
export class ProgressLine {
  private lastRenderTime = performance.now();
  private isVisible = false;

  constructor(private readonly isEnabled: boolean) {}

  showText(text: string): void {
    if (!this.isEnabled || !process.stderr.isTTY || performance.now() - this.lastRenderTime < PROGRESS_INTERVAL_MS)
      return;
    this.lastRenderTime = performance.now();
    this.isVisible = true;
    process.stderr.write(`\r\x1b[K${text}`);
  }

  clear(): void {
    if (this.isVisible) process.stderr.write('\r\x1b[K');
    this.isVisible = false;
  }
}
