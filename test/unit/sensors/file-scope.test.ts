import { mkdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { BaselineBudget } from '../../../electron/agent/sensors/file/baseline-budget.ts';
import { applyToBaseline } from '../../../electron/agent/sensors/file/change-set.ts';
import { serializeEntry, type FileEntry } from '../../../electron/agent/core/file-entry.ts';
import { NotificationQueues } from '../../../electron/agent/sensors/file/notification-queues.ts';
import { PathResolver, withResolvedFile } from '../../../electron/agent/config/path-resolver.ts';
import { createRootFinder, Scope } from '../../../electron/agent/sensors/file/scope.ts';
import { BaselineStore } from '../../../electron/agent/store/baseline-store.ts';
import { openInMemory } from '../../../electron/agent/store/database.ts';
import { StateStore } from '../../../electron/agent/store/state-store.ts';
import { isWithinDirectory } from '../../../electron/instance/raw-path.ts';
import { createTemporaryDirectory } from '../../support/temporary-directory.ts';

const PARAMETERS = { seed: 1, numRuns: 100 };
const pathArbitrary = fc
  .array(fc.constantFrom('a', 'a.b', 'a0', 'ab', '\udcff'), { minLength: 1, maxLength: 4 })
  .map((names) => `/${names.join('/')}`);
const pathsArbitrary = fc.uniqueArray(pathArbitrary, { maxLength: 40, size: 'max' });

function createStore(megabytes = 1) {
  const database = openInMemory();
  const [baseline, state] = [new BaselineStore(database), new StateStore(database)];
  const budget = new BaselineBudget(megabytes, baseline, state);
  const createChange = (path: string, fields?: Partial<FileEntry>) => {
    const newEntry = fields && ({ type: 'file', size: 0, uid: 0, ...fields } as FileEntry);
    return {
      path,
      after: newEntry,
      json: newEntry && serializeEntry(newEntry),
      policy: { integrity: false },
      findings: {},
      preexisting: false,
    };
  };
  const applyChange = (path: string, fields?: Partial<FileEntry>) =>
    applyToBaseline([{ change: createChange(path, fields) }], baseline, budget);
  /** Returns how many files were stored before the first refusal. */
  const fillPool = (prefix: string, fields: Partial<FileEntry>) => {
    for (let count = 0; ; count++) {
      const path = `/${prefix}/${String(count).padStart(2000, '0')}`;
      if (!budget.reserveCapacity(createChange(path, fields), undefined, false)) return count;
      applyChange(path, fields);
    }
  };
  return { baseline, state, budget, applyChange, fillPool };
}

describe.runIf(process.platform !== 'win32')('paths', () => {
  test('the root finder returns the containing roots, innermost first', async () => {
    await fc.assert(
      fc.property(fc.uniqueArray(pathArbitrary), pathArbitrary, (roots, path) => {
        const expected = roots.filter((root) => isWithinDirectory(root, path)).sort((a, b) => b.length - a.length);
        expect(createRootFinder(roots)(path)).toEqual(expected);
      }),
      PARAMETERS,
    );
  });

  test('the baseline lists exactly the descendants of a directory, each before its parent', async () => {
    await fc.assert(
      fc.property(pathsArbitrary, pathArbitrary.map(dirname), (paths, directory) => {
        fc.pre(directory !== '/');
        const { baseline, applyChange } = createStore();
        for (const path of paths) applyChange(path, {});
        const descendants = [...baseline.listDescendants(directory)];
        expect(descendants.toSorted()).toEqual(paths.filter((path) => path.startsWith(`${directory}/`)).sort());
        for (const [index, path] of descendants.entries())
          expect(descendants.slice(0, index)).not.toContain(dirname(path));
      }),
      PARAMETERS,
    );
  });

  test.runIf(process.platform === 'linux')('a directory that is swapped for a link redirects no read', () => {
    const [root, outsideDirectory] = [createTemporaryDirectory(), createTemporaryDirectory()];
    for (const [directory, text] of [
      [join(root, 'a'), 'inside'],
      [outsideDirectory, 'outside'],
    ]) {
      mkdirSync(join(directory, 'b'), { recursive: true });
      writeFileSync(join(directory, 'b/file'), text);
    }
    using resolver = new PathResolver();
    const resolvedPath = resolver.resolvePath(join(root, 'a/b/file'), root);
    renameSync(join(root, 'a'), join(root, 'moved'));
    symlinkSync(outsideDirectory, join(root, 'a'));
    expect(withResolvedFile(resolvedPath, (descriptor) => readFileSync(descriptor, 'utf8'))).toBe('inside');
    using laterResolver = new PathResolver();
    expect(() => laterResolver.resolvePath(join(root, 'a/b/file'), root)).toThrow('ENOTDIR');
  });

  test.each([
    ['*', true, true],
    ['**', true, true],
    ['*.*', true, true],
    ['.*', true, true],
    ['/home/**', true, true],
    ['/home/*/**', true, true],
    ['*.log', false, true],
    ['/home/bob/.ssh', false, false],
    ['/home/bob/**', false, false],
  ])('the pattern %s: reported is %s, and the start-up file is monitored is %s', (pattern, isReported, isMonitored) => {
    const plainRoot = { path: '/home/bob/.ssh', optional: true, integrity: false };
    const persistenceRoot = { ...plainRoot, path: '/home/bob/.ssh/authorized_keys', persistence: 'ssh-key' as const };
    const scope = new Scope({ watch: [plainRoot, persistenceRoot], exclude: [pattern] }, []);
    expect([scope.findExcludingPattern(plainRoot) === pattern, scope.isMonitored(persistenceRoot.path)]).toEqual([
      isReported,
      isMonitored,
    ]);
  });

  test("a pattern for the agent's whole home is reported", () => {
    const root = { path: join(homedir(), 'Downloads'), optional: true, integrity: false };
    expect(new Scope({ watch: [root], exclude: [`${homedir()}/**`] }, []).findExcludingPattern(root)).toBeDefined();
  });

  test("a notification is served in the first batch, however many of another source's are waiting", () => {
    const queues = new NotificationQueues(new Scope({ watch: [], exclude: [] }, []), createStore().baseline);
    const paths = Array.from({ length: 100_010 }, (_, index) => `/a/${index}`);
    expect(
      queues.add(
        paths,
        paths.map(() => 'alice'),
      ),
    ).toBe(10);
    expect(queues.add(['/b'], ['bob'])).toBe(0);
    expect(queues.dequeueBatch(512)[1].path).toBe('/b');
  });
});

describe('the baseline budget', () => {
  test('gives a later owner an equal share, and each pool its own capacity', () => {
    const { fillPool } = createStore();
    const firstCount = fillPool('alice', { uid: 1001 });
    expect(firstCount).toBeGreaterThan(200);
    expect(fillPool('bob', { uid: 1002 })).toBe(Math.floor(firstCount / 2));
    expect(fillPool('integrity', { uid: 1001, scrutiny: 'integrity' })).toBe(firstCount);
    expect(fillPool('startup', { uid: 1001, scrutiny: 'autostart' })).toBeGreaterThan(0);
  });

  test('keeps its stored usage equal to a new measurement', async () => {
    const fields = fc.option(
      fc.record({ uid: fc.nat(2), size: fc.nat(), scrutiny: fc.constantFrom(undefined, 'shell') }),
      { nil: undefined, freq: 3 },
    );
    await fc.assert(
      fc.property(fc.array(fc.tuple(fc.constantFrom('/a', '/b', '/c/d'), fields), { minLength: 1 }), (steps) => {
        const { baseline, state, applyChange } = createStore();
        for (const [path, entry] of steps) applyChange(path, entry);
        const trackedUsage = state.get('baselineUsage');
        state.set('baselineUsage', undefined);
        new BaselineBudget(1, baseline, state).trackUsage(() => {});
        expect(trackedUsage).toEqual(state.get('baselineUsage'));
      }),
      PARAMETERS,
    );
  });
});
