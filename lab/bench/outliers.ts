// The outlier detectors against scikit-learn on the three largest ADBench sets, on one core each.
import { execFileSync } from 'node:child_process';
import type { Matrix } from '../../electron/ml/matrix.ts';
import { ALGORITHMS, readOutlierSet } from '../outliers.ts';
import { printTable } from '../report.ts';
import { measureMinCpuSeconds } from './cpu-time.ts';

const LARGE_SETS = ['shuttle', 'http', 'smtp'];
const RUN_COUNT = 2;

/** Prints the minimum CPU time of each algorithm, in the order of ALGORITHMS. */
const PEER_SCRIPT = `
import json, math, sys, time, timeit, numpy
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.svm import OneClassSVM
x = numpy.frombuffer(sys.stdin.buffer.read()).reshape(-1, int(sys.argv[1])).copy()
svm = lambda nu: lambda: OneClassSVM(nu=nu, gamma='auto').fit(x[::math.ceil(len(x) / 5000)]).decision_function(x)
work = [lambda: IsolationForest(random_state=0).fit(x).score_samples(x), lambda: LocalOutlierFactor().fit(x), svm(0.5), svm(0.1)]
print(json.dumps([min(timeit.repeat(job, timer=time.process_time, repeat=${RUN_COUNT}, number=1)) for job in work]))`;

function measurePeerSeconds({ values, columns }: Matrix): number[] {
  const env = { ...process.env, OMP_NUM_THREADS: '1', OPENBLAS_NUM_THREADS: '1' };
  const output = execFileSync('/usr/bin/python3', ['-c', PEER_SCRIPT, String(columns)], { input: values, env });
  return JSON.parse(output.toString()) as number[];
}

export function benchOutliers(): void {
  const rows = LARGE_SETS.flatMap((set) => {
    const { data } = readOutlierSet(set);
    const peerTimes = measurePeerSeconds(data);
    return Object.entries(ALGORITHMS).map(([algorithm, { run }], index) => {
      const seconds = measureMinCpuSeconds(RUN_COUNT, () => run(data, 0));
      return {
        set,
        algorithm,
        Picket: `${seconds.toFixed(3)} s`,
        'scikit-learn': `${peerTimes[index]!.toFixed(3)} s`,
        ratio: `${(peerTimes[index]! / seconds).toFixed(1)}×`,
      };
    });
  });
  printTable(`CPU time to fit and score, the better of ${RUN_COUNT} runs`, rows);
}
