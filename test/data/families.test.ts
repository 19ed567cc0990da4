import { describe, expect, test } from 'vitest';
import { computeMean } from '../../electron/ml/statistics.ts';
import { hasData } from '../../lab/data.ts';
import { evaluateOneShot } from '../../lab/families/one-shot-report.ts';
import { attackBatadal } from '../../lab/vaasi.ts';

describe.runIf(hasData)('on the public data sets', { timeout: 600_000 }, () => {
  test('the network keeps its small lead over nearest neighbour, on families that it has not seen', async () => {
    const results = (await evaluateOneShot()).filter(({ ways }) => ways === 5);
    expect(computeMean(results.map(({ network, pixels }) => network - pixels))).toBeGreaterThan(0.03);
  });

  test("VAASI's rows are legal and abnormal, and change less than PGD's", async () => {
    const { outcomes } = await attackBatadal(0);
    const vaasiOutcomes = outcomes.filter(({ attack }) => attack.startsWith('VAASI'));
    expect(vaasiOutcomes.map(({ validRate, abnormalRate }) => [validRate, abnormalRate])).toEqual(
      Array(6).fill([1, 1]),
    );
    const [vaasi, pgd] = outcomes.filter(({ norm, attack }) => norm === 'L2' && /^VAASI$|rate$/.test(attack));
    expect(vaasi.meanError / pgd.meanError).toBeLessThan(0.25);
  });
});
