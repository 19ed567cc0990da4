// An incident as one HTML file, with no script and nothing to load.
import type { IncidentDetails } from '../../protocol/incidents.ts';
import {
  getDisplayFields,
  getDetailLines,
  listTechniques,
  buildTimeline,
  getMostSevereAlert,
} from '../../protocol/record-display.ts';
import { buildProcessTree } from '../../protocol/process-tree.ts';
import { getRecordSubject } from '../../protocol/events/event-types.ts';
import { isAlert, type Alert, type PicketRecord } from '../../protocol/events/record.ts';
import { formatInteger, formatCount, escapeControlCharacters } from '../../common/text.ts';
import { formatLocalTime } from '../../common/time.ts';

const STYLE = `
  :root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }
  body { max-width: 900px; margin: 40px auto; padding: 0 20px; overflow-wrap: anywhere; }
  h1 { font-size: 24px; line-height: 1.3; } h2 { margin-top: 36px; font-size: 18px; } h3 { margin: 0; font-size: 16px; }
  section { margin: 14px 0; padding: 16px; border: 1px solid #8885; border-radius: 10px; break-inside: avoid; }
  table { width: 100%; margin-top: 8px; border-collapse: collapse; font-size: 13px; }
  td, th { padding: 4px 12px 4px 0; border-top: 1px solid #8884; text-align: left; vertical-align: top; }
  th, time { white-space: nowrap; } code, pre { font-size: 12px; white-space: pre-wrap; } small { opacity: .75; }`;

class Markup {
  constructor(readonly text: string) {}
}

type Content = Markup | string | number | undefined | false | Content[];

function renderContent(content: Content): string {
  if (content instanceof Markup) return content.text;
  if (Array.isArray(content)) return content.map(renderContent).join('');
  if (content === undefined || content === false) return '';
  return escapeControlCharacters(String(content)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** Template tag that escapes every interpolated value except `Markup` instances. */
function renderMarkup(literals: TemplateStringsArray, ...contents: Content[]): Markup {
  return new Markup(literals.map((literal, index) => literal + renderContent(contents[index])).join(''));
}

const renderLines = (texts: string[]): Markup =>
  renderMarkup`<pre>${texts.map((text) => renderMarkup`${text}\n`)}</pre>`;

function renderAlertSection(alert: Alert): Markup {
  const { picket, file } = alert;
  const sections = file?.pe?.sections.map(
    ({ name, physical_size, entropy }) =>
      renderMarkup`<tr><th>Section ${name}<td>${formatInteger(physical_size)} bytes, entropy ${entropy.toFixed(1)} of 8`,
  );
  return renderMarkup`<section><h3>${alert.message}</h3><small>${picket.severity}, ${formatLocalTime(alert['@timestamp'])}</small>
    ${getDetailLines(alert).map((sentence) => renderMarkup`<p>${sentence}</p>`)}
    ${picket.diff && renderLines(picket.diff.replaceAll('\t', '  ').split('\n'))}
    <table>${getDisplayFields(alert).map(([label, value]) => renderMarkup`<tr><th>${label}<td><code>${value}</code>`)}${sections}</table></section>\n`;
}

function renderTimelineRow(record: PicketRecord): Markup {
  const { message, picket } = record;
  return renderMarkup`<tr><td><time>${formatLocalTime(record['@timestamp'])}</time>
    <td>${isAlert(record) ? renderMarkup`<strong>${message}</strong>` : message}<br><code>${picket?.note ?? getRecordSubject(record)}</code>\n`;
}

export function renderIncidentReport(incidentDetails: IncidentDetails): string {
  const { incident, alerts, state = 'never asked for review', complete } = incidentDetails;
  const { message, picket, host } = getMostSevereAlert(alerts);
  const tree = buildProcessTree(incidentDetails).map(
    ({ depth, name, pid, command }) => `${'  '.repeat(depth)}${name}${pid ? ` (${pid})` : ''}  ${command ?? ''}`,
  );
  const techniques = listTechniques(alerts);
  return renderMarkup`<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Picket incident ${incident}</title><style>${new Markup(STYLE)}</style>
<main><h1>${message}</h1>
<p>Incident ${incident} on ${host?.name}: ${picket.severity}, ${formatCount(alerts.length, 'alert')}, ${state}.
  ${techniques.length > 0 && `ATT&CK: ${techniques.join(', ')}.`}
  Times are in ${Intl.DateTimeFormat().resolvedOptions().timeZone}.</p>
<h2>What to do</h2><p>${picket.advice}</p>
${tree.length > 0 && renderMarkup`<h2>Programs</h2>${renderLines(tree)}`}
<h2>Alerts</h2>${alerts.map(renderAlertSection)}
<h2>Timeline</h2>${!complete && renderMarkup`<p>This is its beginning. The history has the rest.</p>`}
<table>${buildTimeline(incidentDetails).map(renderTimelineRow)}</table></main></html>
`.text;
}
