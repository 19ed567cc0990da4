import type { Alert, PicketRecord } from '../../protocol/events/record.ts';

/** An alert copies the timestamp and subject of `source`, so that it is self-contained. */
export function createAlert(source: PicketRecord, message: string, picket: Alert['picket']): Alert {
  const { category, action, outcome } = source.event;
  return { ...source, event: { kind: 'alert', category, action, outcome }, message, picket };
}

/** Returns a sentence that names the process and user behind a change, or none if the process is unknown. */
export function describeActor({ process, user }: PicketRecord): string[] {
  return process ? [`It was done by ${process.name}${user ? `, running as ${user.name}` : ''}.`] : [];
}
