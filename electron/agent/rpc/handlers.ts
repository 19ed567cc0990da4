import type { Handlers } from './server.ts';
import type { QueryService } from '../history/query-service.ts';
import type { IncidentService } from '../history/incident-service.ts';

export type ReadHandlers = Pick<Handlers, 'search' | 'histogram' | 'incidents' | 'incident' | 'exceptions'>;
export type WriteHandlers = Pick<
  Handlers,
  'review' | 'note' | 'expect' | 'removeException' | 'recordResponse' | 'importRecords'
>;

export function createReadHandlers(queryService: QueryService): ReadHandlers {
  return {
    search: (params, caller) => queryService.searchRecords(params, caller),
    histogram: (params, caller) => queryService.getHistogram(params, caller),
    incidents: (params, caller) => queryService.listIncidents(params, caller),
    incident: (params, caller) => queryService.getIncident(params, caller),
    exceptions: (params, caller) => queryService.listExceptions(params, caller),
  };
}

export function createWriteHandlers(incidentService: IncidentService): WriteHandlers {
  return {
    review: (params, caller) => incidentService.setIncidentState(params, caller),
    note: (params, caller) => incidentService.addNote(params, caller),
    expect: (params, caller) => incidentService.createExceptions(params, caller),
    removeException: (params, caller) => incidentService.removeException(params, caller),
    recordResponse: (params, caller) => incidentService.recordResponse(params, caller),
    importRecords: (params) => incidentService.importRecords(params),
  };
}
