export interface LogEntry {
  time: number;
  program: string;
  pid?: number;
  /** The sender's real user id. Only journald records it, and the sender cannot forge it. */
  uid?: number;
  message: string;
}

const MONTHS = 'JanFebMarAprMayJunJulAugSepOctNovDec';
const SYSLOG_LINE_PATTERN =
  /^(?:(?<iso>\d{4}-\S+)|(?<month>\w{3}) +(?<day>\d+) (?<clock>[\d:]{8})) \S+ (?<program>[^\s:[]+)(?:\[(?<pid>\d+)\])?: (?<message>.*)/s;
export const MAX_MESSAGE_LENGTH = 4096;

/** Parses a line in either rsyslog file format. The traditional one has no year, so the year is inferred from `now`. */
export function parseSyslogLine(line: string, now: number): LogEntry | undefined {
  const {
    iso,
    month = '',
    day,
    clock = '',
    program,
    pid,
    message,
  } = SYSLOG_LINE_PATTERN.exec(line.slice(0, MAX_MESSAGE_LENGTH))?.groups ?? {};
  if (program === undefined || message === undefined) return undefined;
  const getTimeInYear = (year: number): number =>
    new Date(year, MONTHS.indexOf(month) / 3, Number(day), ...(clock.split(':').map(Number) as [number])).getTime();
  const year = new Date(now).getFullYear();
  const time = iso ? Date.parse(iso) : getTimeInYear(getTimeInYear(year) > now + 86_400_000 ? year - 1 : year);
  return { time: time || now, program, pid: pid === undefined ? undefined : Number(pid), message };
}
