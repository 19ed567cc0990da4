// Evaluates the built CLI after enrolling one release of each held-out program.
import type { ScanResult } from '../../electron/protocol/events/record.ts';
import { readCorpus } from '../pe/benign-corpus.ts';
import { runScan } from '../pe/run-scan.ts';
import { formatPercent, printTable } from '../report.ts';
import { NEAR_COPY_SIMILARITY } from '../../electron/agent/scanner/families/similarity.ts';
import { readPrograms } from './releases.ts';

export function reportReleases(corpus: string): void {
  const programs = readPrograms(corpus, 'test');
  const files = readCorpus(corpus);
  const enrolCommands = programs.map(({ name, enrolledPath }) => ['family', 'add', name, enrolledPath]);
  const paths = new Set([...programs.flatMap(({ adjacentPaths }) => adjacentPaths), ...files.map(({ path }) => path)]);
  const results = new Map(runScan([...paths], enrolCommands).map((result) => [result.file.path, result]));
  const getFamily = (path: string): ScanResult['picket']['family'] => results.get(path)!.picket.family;
  const getMatchedPublisher = (path: string): string | undefined =>
    programs.find(({ name }) => name === getFamily(path)?.name)?.publisher;

  const releasePaths = new Set(programs.flatMap(({ enrolledPath, adjacentPaths }) => [enrolledPath, ...adjacentPaths]));
  const adjacentReleases = programs.flatMap(({ name, adjacentPaths: adjacentReleases }) =>
    adjacentReleases.map((path) => ({ path, isNamed: getFamily(path)?.name === name })),
  );
  const listUnrelatedFiles = (split: string): typeof adjacentReleases =>
    files
      .filter((file) => file.split === split && !releasePaths.has(file.path))
      .map(({ path, publisher }) => ({ path, isNamed: (getMatchedPublisher(path) ?? publisher) !== publisher }));
  const samePublisherFiles = files
    .filter(
      ({ path, publisher }) => !releasePaths.has(path) && programs.some((program) => program.publisher === publisher),
    )
    .map(({ path, publisher }) => ({ path, isNamed: getMatchedPublisher(path) === publisher }));
  const groups = {
    'neighbouring releases, as their own program': adjacentReleases,
    "test publishers' files, as another publisher's program": listUnrelatedFiles('test'),
    "training publishers' files, as any program": listUnrelatedFiles('train'),
    "a taught publisher's other files, as its program": samePublisherFiles,
  };
  printTable(
    `With ${programs.length} programs taught`,
    Object.entries(groups).map(([name, group]) => {
      const matchedFiles = group.filter(({ isNamed }) => isNamed);
      for (const { path } of group.filter(({ isNamed }) => isNamed !== (group === adjacentReleases)))
        console.log(`${name}: ${path.slice(corpus.length)} is ${getFamily(path)?.name ?? 'not named'}`);
      return {
        files: name,
        named: `${matchedFiles.length} of ${group.length} (${formatPercent(matchedFiles.length, group.length, 2)})`,
        'as near copies': matchedFiles.filter(({ path }) => getFamily(path)!.likeness >= NEAR_COPY_SIMILARITY).length,
      };
    }),
  );
}
