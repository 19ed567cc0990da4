import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  createGateState,
  ReliabilityGate,
  updateMembers,
  type Candidate,
  type SampleLabel,
} from '../../../electron/ml/reliability-gate.ts';

type Sample = Candidate & { label?: SampleLabel };
const SETTINGS = { minBlockSize: 4, maxBlockSize: 8, maxFluctuation: 0.1, maxHoldingPeriod: 1000 };
const [NORMAL, SPLIT, ABNORMAL] = [[false, false, false, false], [true, true, false, false], [true, true, true, true]]; // prettier-ignore

function createFixture() {
  const members = NORMAL.map((_, model) => ({ model, weight: 1 }));
  const gate = new ReliabilityGate<Sample>(createGateState(), SETTINGS, ({ label }) => label);
  const offerSamples = (sampleCount: number, votes: boolean[], overrides: Partial<Sample> = {}) =>
    Array.from({ length: sampleCount }, () =>
      gate.offerSample({ time: 0, subject: 0, variant: 0, spell: 10, votes, ...overrides }, members),
    ).flat();
  return { members, gate, offerSamples };
}

test('a block that the models agree on is learned, once it is large enough', () => {
  const { offerSamples } = createFixture();
  expect([offerSamples(3, NORMAL).length, offerSamples(1, NORMAL).length]).toEqual([0, 4]);
});

test('a block that they disagree on costs no model its weight, and is learned only after a holding period', () => {
  const { offerSamples, members } = createFixture();
  expect(offerSamples(8, SPLIT, { subject: 1 })).toEqual([]);
  expect(members.map(({ weight }) => weight)).toEqual([1, 1, 1, 1]);
  expect(offerSamples(4, NORMAL, { time: 9 }).filter(({ subject }) => subject === 1)).toEqual([]);
  expect(offerSamples(4, NORMAL, { time: 10 }).filter(({ subject }) => subject === 1)).not.toEqual([]);
});

test('a subject that keeps changing stays in its holding period', () => {
  const { offerSamples } = createFixture();
  expect([0, 9, 18, 27].flatMap((time) => offerSamples(4, ABNORMAL, { time, variant: time }))).toEqual([]);
});

test('the label "expected" admits samples that the models reject', () => {
  expect(createFixture().offerSamples(8, ABNORMAL, { label: 'expected' })).toHaveLength(8);
});

test('a model that is often wrong loses weight and is dropped', () => {
  const { offerSamples, members } = createFixture();
  for (let block = 0; block < 60; block++) {
    offerSamples(7, NORMAL);
    offerSamples(1, [true, false, false, false]);
  }
  expect(updateMembers(members, [4], 9).map(({ model }) => model)).toEqual([1, 2, 3, 4]);
});

test('nothing of an incident is ever admitted, and nothing twice', async () => {
  const sample = fc.record({
    votes: fc.constantFrom(NORMAL, NORMAL, SPLIT, ABNORMAL),
    subject: fc.nat(3),
    variant: fc.nat(3),
    spell: fc.nat(20),
    standing: fc.constantFrom<SampleLabel>(undefined, undefined, 'incident', 'expected'),
  });
  await fc.assert(
    fc.property(fc.array(sample, { maxLength: 200, size: 'max' }), (samples) => {
      const { gate, members } = createFixture();
      const admittedSamples = samples.flatMap((candidate, time) => gate.offerSample({ ...candidate, time }, members));
      expect(admittedSamples.filter(({ label }) => label === 'incident')).toEqual([]);
      expect(new Set(admittedSamples).size).toBe(admittedSamples.length);
    }),
  );
});
