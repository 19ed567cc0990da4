import type { Alert, Stored } from './events/record.ts';

export const MAX_NOTE_LENGTH = 4000;

export const INCIDENT_STATES = ['open', 'acknowledged', 'resolved'] as const;
export type IncidentState = (typeof INCIDENT_STATES)[number];

export interface IncidentSummary {
  /** The incident's most severe alert. */
  alert: Stored<Alert>;
  alerts: number;
}

/** All lists are oldest first. */
export interface IncidentDetails {
  incident: string;
  /** Absent if the incident never required triage. */
  state?: IncidentState;
  alerts: Stored<Alert>[];
  /** Events of the incident's processes and files. `query` selects them. */
  events: Stored[];
  query: string;
  /** Reviews, notes and responses. */
  log: Stored[];
  complete: boolean;
}
