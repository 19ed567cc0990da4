import { serveJobs } from '../../core/on-demand-worker.ts';
import { loadMarkupParsers } from '../persistence/parsers/markup.ts';
import { inspectPath } from './inspect.ts';
import type { Inspection, InspectionRequest } from './inspection.ts';
import { PathResolver } from '../../config/path-resolver.ts';
import { MetadataInspector } from './metadata-inspector.ts';

/** After this time a job returns partial results, so that large files do not delay change notifications. */
const TIME_SLICE_MS = 200;

export interface InspectionJob {
  requests: InspectionRequest[];
  provenanceRoots: string[];
  hasTextCapacity: boolean;
  hashAll: boolean;
}

// JSON is faster than structured cloning for many small objects.
serveJobs(async (job: string): Promise<string> => {
  const { requests, provenanceRoots, hasTextCapacity, hashAll } = JSON.parse(job) as InspectionJob;
  await loadMarkupParsers(requests);
  const metadataInspector = new MetadataInspector(provenanceRoots, hasTextCapacity);
  using resolver = new PathResolver();
  const deadline = performance.now() + TIME_SLICE_MS;
  const inspections: Inspection[] = [];
  for (const request of requests) {
    inspections.push(inspectPath(request, resolver, metadataInspector, hashAll));
    if (performance.now() > deadline) break;
  }
  return JSON.stringify(inspections);
});
