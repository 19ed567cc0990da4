// Computes each detector's coverage from the running agent's status and settings.
import type { AgentStatus } from '../../protocol/status.ts';
import type { RuleSummary } from '../../protocol/rules.ts';
import { DETECTORS, type DetectorId } from '../../protocol/detectors.ts';
import type { SettingValues } from '../../protocol/settings.ts';
import { formatCount } from '../../common/text.ts';
import { listWatchRoots } from './watch-roots.ts';

const MAX_LISTED_RULES = 5;

export interface AgentSnapshot {
  status: AgentStatus;
  values: SettingValues;
  rules: RuleSummary[];
}

/** `problems` fail the detector's self-test. `limits` only reduce its coverage. */
export interface Coverage {
  problems: string[];
  limits: string[];
}

function getSensorCoverage({ sensors }: AgentStatus, name: string, isRequired: boolean): Coverage {
  const { state, summary, problems } = sensors.find((sensor) => sensor.name === name)!;
  // The platform does not support the sensor, and no setting can change that.
  if (state === 'unavailable') return { problems: [], limits: [`The ${name} sensor is unavailable: ${summary}.`] };
  if (state === 'disabled') {
    const reasons = [`The ${name} sensor is turned off.`];
    return isRequired ? { problems: reasons, limits: [] } : { problems: [], limits: reasons };
  }
  const isDown = (state === 'failed' || state === 'starting') && problems.length === 0;
  const verb = state === 'failed' ? 'has failed' : 'is still starting';
  return { problems: isDown ? [`The ${name} sensor ${verb}.`] : problems, limits: [] };
}

function listSettingProblems(detector: DetectorId, { status, values, rules }: AgentSnapshot): (string | false)[] {
  const roots = listWatchRoots(status.config, values);
  const missingRootProblem = roots.length === 0 && 'No folder is watched. See files.watch and files.exclude.';
  switch (detector) {
    case 'scan':
    case 'indicator':
      return [missingRootProblem];
    case 'integrity':
      return [!roots.some(({ integrity }) => integrity) && 'No watched place is set to alert on any change.'];
    case 'ransomware':
      return [missingRootProblem, !values['ransomware.enabled'] && 'It is turned off by ransomware.enabled.'];
    case 'rule':
      return [rules.every(({ id }) => values['rules.disabled'].includes(id)) && 'Every rule is turned off.'];
    case 'anomaly':
      return [!values['learning.enabled'] && 'It is turned off by learning.enabled.'];
    case 'health':
      return status.problems;
    default:
      return [];
  }
}

function listSettingLimits(detector: DetectorId, { status, values }: AgentSnapshot): (string | false)[] {
  const [disabledIds, rootPid] = [values['rules.disabled'], values['processes.under']];
  const idListText =
    disabledIds.slice(0, MAX_LISTED_RULES).join(', ') + (disabledIds.length > MAX_LISTED_RULES ? '…' : '.');
  return [
    detector === 'rule' &&
      disabledIds.length > 0 &&
      `${formatCount(disabledIds.length, 'rule')} turned off: ${idListText}`,
    detector === 'anomaly' && status.learning.state === 'learning' && status.learning.summary,
    DETECTORS[detector].requiredSensors.includes('processes') &&
      rootPid !== null &&
      `Only programs under process ${rootPid} are watched.`,
  ];
}

export function getCoverage(detector: DetectorId, snapshot: AgentSnapshot): Coverage {
  const { requiredSensors, optionalSensors = [] } = DETECTORS[detector];
  const sensors = [...requiredSensors, ...optionalSensors].map((name) =>
    getSensorCoverage(snapshot.status, name, requiredSensors.includes(name)),
  );
  const mergeReasons = (kind: keyof Coverage, reasons: (string | false)[]): string[] =>
    [...sensors.flatMap((coverage) => coverage[kind]), ...reasons].filter((reason) => reason !== false);
  return {
    problems: mergeReasons('problems', listSettingProblems(detector, snapshot)),
    limits: mergeReasons('limits', listSettingLimits(detector, snapshot)),
  };
}
