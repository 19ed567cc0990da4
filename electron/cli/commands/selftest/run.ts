import { checkAgainstAgent } from '../../../agent/selftest/report.ts';
import { RpcClient } from '../../../instance/rpc-client.ts';
import { locateInstance } from '../../../instance/paths.ts';
import { UserError } from '../../../common/errors.ts';
import type { SelfTestResult } from '../../../protocol/selftest.ts';
import { formatCount, escapeControlCharacters } from '../../../common/text.ts';
import {
  EXIT_CODE,
  exitWhenOutputFails,
  formatJsonLines,
  applyColor,
  writeOutput,
  type CommonOptions,
} from '../../output.ts';

function formatSelfTestResult({
  detector,
  trigger,
  arrived,
  alert,
  problems = [],
  limits = [],
}: SelfTestResult): string {
  const outcome = arrived
    ? applyColor(limits.length > 0 ? 'yellow' : 'green', 'arrived')
    : applyColor('red', 'MISSING');
  const details = [
    ...(alert ? [applyColor('dim', escapeControlCharacters(alert))] : []),
    ...[...problems, ...limits].map((reason) => applyColor('yellow', escapeControlCharacters(reason))),
  ];
  return `${[`${detector.padEnd(12)} ${outcome}  ${escapeControlCharacters(trigger)}`, ...details].join(`\n${' '.repeat(22)}`)}\n`;
}

export async function runSelftest(options: CommonOptions & { live?: boolean }): Promise<void> {
  exitWhenOutputFails();
  const instance = locateInstance(options);
  const agent = await RpcClient.open(instance);
  if (options.live && !agent) throw new UserError('Picket is not running. Start the app, or run: picket agent');
  const isolatedResults = options.live
    ? []
    : await (await import('../../../agent/selftest/isolated-tests.ts')).runIsolatedTests(instance.userDirectory);
  const results = await checkAgainstAgent(isolatedResults, agent).finally(() => agent?.close());
  const missingCount = results.filter(({ arrived }) => !arrived).length;
  process.exitCode = missingCount > 0 ? EXIT_CODE.findings : EXIT_CODE.success;
  if (options.json) return writeOutput(formatJsonLines(results));
  const isLimited = results.some(({ limits }) => limits?.length);
  const verdict = !agent
    ? 'Picket is not running, so no alert would reach you. Start the app, or run: picket agent'
    : missingCount > 0
      ? `${formatCount(missingCount, 'check')} failed. For the state of each sensor, run: picket doctor`
      : `Every alert arrived${isLimited ? ', with the limits above' : ''}.`;
  await writeOutput(`${results.map(formatSelfTestResult).join('')}\n${verdict}\n`);
}
