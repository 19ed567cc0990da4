// Sigma rules are parsed when they are added, so that an agent never waits for thousands of YAML files.
import type { PackFile } from '../../protocol/content.ts';
import { formatCount } from '../../common/text.ts';
import { getBuiltInRules } from '../detectors/sigma/built-in-rules.ts';
import { hasEvents, linkRules } from '../detectors/sigma/linking.ts';
import { isKnownField } from '../detectors/sigma/field-mapping.ts';
import { parseRuleFile } from '../detectors/sigma/rule-file.ts';
import type { SigmaDocument, Template } from '../detectors/sigma/rule.ts';
import { encodeRules, SIGMA_KIND } from '../detectors/sigma/stored-rules.ts';
import type { ContentKind, PreparedContent } from './content-kind.ts';

const MAX_RULES = 50_000;
/** A repository of rules holds other YAML too. */
const RULE_KEY = /^\s{0,4}["']?(logsource|detection|correlation|filter)["']?\s*:/m;

function describeSkippedRules(documents: SigmaDocument[], cause: string): string[] {
  const [first, ...otherDocuments] = documents;
  return first
    ? [
        `${first.origin}: the rule is left out${otherDocuments.length > 0 ? `, with ${formatCount(otherDocuments.length, 'other')},` : ''} because ${cause}.`,
      ]
    : [];
}

function listFields(template: Template): string[] {
  if ('of' in template) return [template.of].flat().flatMap(listFields);
  return ['field' in template ? template.field : template.key.split('|')[0]!];
}

/** A misspelt field would otherwise make a rule that never matches and never says so. */
function describeUnknownFields(document: SigmaDocument): string[] {
  const fields =
    document.kind === 'correlation'
      ? [...document.groupBy, ...document.fields].filter((name) => !Object.hasOwn(document.aliases, name))
      : listFields(document.detection);
  const unknownField = fields.find((field) => field !== '' && !isKnownField(field));
  return unknownField === undefined
    ? []
    : [
        `${document.origin}: the rule is installed, but only a recording could have its field "${unknownField}". Check the spelling.`,
      ];
}

function prepareSigmaRules(files: PackFile[], isSingleFile: boolean): PreparedContent {
  const parsedFiles = files
    .filter(({ text }) => isSingleFile || RULE_KEY.test(text) || /^title:/m.test(text))
    .map(({ name, text }) => parseRuleFile(name, text));
  const allDocuments = parsedFiles.flatMap(({ documents }) => documents);
  const retiredRules = new Set(allDocuments.filter((document) => document.retired));
  const unsupportedRules = new Set(
    allDocuments.filter((document) => !document.retired && document.kind !== 'correlation' && !hasEvents(document)),
  );
  const documentsById = new Map<string, SigmaDocument>();
  const duplicateMessages: string[] = [];
  for (const document of allDocuments.filter(
    (candidate) => !retiredRules.has(candidate) && !unsupportedRules.has(candidate),
  )) {
    const first = documentsById.get(document.id);
    if (first)
      duplicateMessages.push(
        `${document.origin}: the rule is left out because ${first.origin} has the same id, or the same title and no id.`,
      );
    else documentsById.set(document.id, document);
  }
  const documents = [...documentsById.values()];
  const excessRules = documents.splice(MAX_RULES);
  return {
    files: [{ name: 'rules.json', text: encodeRules(documents) }],
    count: documents.length,
    problems: [
      ...parsedFiles.flatMap(({ problems }) => problems),
      ...duplicateMessages,
      ...documents.flatMap(describeUnknownFields),
      ...linkRules([...getBuiltInRules(), ...documents], {}).problems.map(
        (problem) => `${problem} It stays installed, and works once that is there.`,
      ),
      ...describeSkippedRules([...retiredRules], 'its status is deprecated or unsupported'),
      ...describeSkippedRules(
        [...unsupportedRules],
        'Picket has no such log source: it sees processes, files and connections on Windows, Linux and macOS',
      ),
      ...describeSkippedRules(excessRules, `a pack can hold ${formatCount(MAX_RULES, 'rule')}`),
    ],
  };
}

export const SIGMA_RULES: ContentKind = {
  name: SIGMA_KIND,
  noun: 'Sigma rule',
  fileNamePattern: /\.ya?ml$/i,
  matchesContent: (text) => /^title:/m.test(text) && RULE_KEY.test(text),
  prepareFiles: prepareSigmaRules,
};
