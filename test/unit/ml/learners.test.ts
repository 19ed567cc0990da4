import { expect, test } from 'vitest';
import { predictLightGbm, parseLightGbm } from '../../../electron/ml/lightgbm.ts';
import { sigmoid } from '../../../electron/ml/logistic.ts';
import { createMatrix } from '../../../electron/ml/matrix.ts';
import { createSeededRandom } from '../../../electron/ml/random.ts';
import { BASE_LEARNERS, PAPER_STACK, SINGLE_CLASSIFIERS } from '../../../lab/pe/paper-classifiers.ts';
import { createLightGbmText } from '../../support/samples.ts';

test.each(Object.entries({ ...SINGLE_CLASSIFIERS, ...BASE_LEARNERS, stack: PAPER_STACK }))(
  '%s learns a rule that holds on new rows',
  (name, classifier) => {
    const random = createSeededRandom(3);
    const rows = Array.from({ length: 700 }, () => [random(), random(), random()]);
    // Logistic regression cannot learn XOR, so it gets a linear rule.
    const computeLabel = ([a, b]: number[]) => Number(name === 'logistic regression' ? a > b : a > 0.5 !== b > 0.5);
    const predict = classifier(createMatrix(rows.slice(200)), rows.slice(200).map(computeLabel));
    expect(rows.slice(0, 200).filter((row) => Number(predict(row) > 0.5) === computeLabel(row)).length).toBeGreaterThan(
      180,
    );
  },
);

test('a LightGBM split sends its threshold left, and a categorical one the members of its set', () => {
  const numericModel = parseLightGbm(createLightGbmText(5));
  expect([5, 5.1].map((value) => predictLightGbm(numericModel, [value]))).toEqual([sigmoid(-8), sigmoid(8)]);
  const categoricalModel = parseLightGbm(
    createLightGbmText(0).replace('decision_type=2', 'decision_type=9\ncat_boundaries=0 2\ncat_threshold=4 2147483648'),
  );
  const goesLeft = (value: number) => predictLightGbm(categoricalModel, [value]) < 0.5;
  expect([-1, 1, 2, 34, 63, 64, 66].filter(goesLeft)).toEqual([2, 63]);
});

test.each([
  ['left_child=-1', 'left_child=0'],
  ['right_child=-2', 'right_child=-3'],
  ['right_child=-2', 'right_child=-4294967298'],
  ['split_feature=0', 'split_feature=2568'],
  ['leaf_value=-8 8', 'leaf_value=-8 x'],
  ['binary sigmoid:1', 'regression'],
  ['end of trees', ''],
])('a LightGBM model with "%s" turned to "%s" is refused', (validText, invalidText) => {
  expect(() => parseLightGbm(createLightGbmText(0).replace(validText, invalidText))).toThrow(
    /^invalid LightGBM model: /,
  );
});
