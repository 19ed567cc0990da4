import { expect, test } from 'vitest';
import { redactCommandLine } from '../../electron/agent/redaction/redact.ts';
import { hasData, readLines } from '../../lab/data.ts';

test.runIf(hasData)("redaction alters under 1% of NL2Bash's commands, counting those that hold a password", () => {
  // The rules were tuned on the lines with an even index.
  const commands = readLines('host/nl2bash-benign-commands/commands.txt.gz').filter((_, index) => index % 2 === 1);
  const alteredCount = commands.filter((command) => redactCommandLine(command, undefined, 16_384) !== command).length;
  expect(commands).toHaveLength(6303);
  expect(alteredCount / commands.length).toBeLessThan(0.01);
});
