import { isScalar, visit, type Document } from 'yaml';
import { describeError, UserError } from '../../common/errors.ts';
import { configSchema, listAllowedKeys, policySchema } from './schema.ts';
import { describeYamlError, getLineText, findYamlError, findNodeOffset, readYaml, type YamlError } from './yaml.ts';

const MAX_REPORTED_ISSUES = 5;

/** The validated content of a configuration or policy file. */
export type ConfigContent = Record<string, unknown>;

function findFirstError([document, secondDocument]: Document.Parsed[]): YamlError | undefined {
  const [warning] = document!.warnings;
  return (
    findYamlError(document!) ??
    (secondDocument && { message: 'A second document starts here', offset: secondDocument.range[0] }) ??
    (warning && { message: warning.message, offset: warning.pos[0] })
  );
}

function formatKeyPath(path: PropertyKey[]): string {
  return path.filter((segment) => typeof segment === 'string').join('.');
}

/** Every error names the file and the line, and the key if there is one. */
function parseSettingsFile(text: string, file: string, isPolicy: boolean): ConfigContent {
  const schema = isPolicy ? policySchema : configSchema;
  const yaml = readYaml(text);
  const formatLocation = (offset: number): string => `${file}, line ${yaml.getLineNumber(offset)}`;

  const syntaxError = yaml.limitError ?? findFirstError(yaml.documents);
  if (syntaxError) {
    // This message is stored and forwarded, and what follows a colon could be a password.
    const linePrefix = getLineText(text, syntaxError.offset).trim().replace(/:.*/, ':').slice(0, 60);
    throw new UserError(
      `${formatLocation(syntaxError.offset)}: not valid YAML${linePrefix ? ` at "${linePrefix}"` : ''}. ${describeYamlError(syntaxError, text)}.`,
    );
  }

  const document = yaml.documents[0]!;
  visit(document, {
    // An unset template variable produces an empty value, which must not unlock the setting.
    Pair(_key, { key, value }) {
      if (isPolicy && isScalar(key) && (value === null || (isScalar(value) && value.value === null)))
        throw new UserError(
          `${formatLocation(key.range![0])}: "${String(key.value)}" has no value. Give it one, or remove it.`,
        );
    },
    Alias(_key, alias) {
      if (!alias.resolve(document))
        throw new UserError(`${formatLocation(alias.range![0])}: put a pattern that starts with * in quotes.`);
    },
  });
  let content: unknown;
  try {
    content = document.toJS();
  } catch (error) {
    throw new UserError(`${file}: ${describeError(error)}.`);
  }
  const parseResult = schema.safeParse(content ?? {});
  if (parseResult.success) return parseResult.data;

  const issueMessages = parseResult.error.issues.slice(0, MAX_REPORTED_ISSUES).flatMap((issue) => {
    if (issue.code !== 'unrecognized_keys') {
      const subject = issue.path.length > 0 ? `"${formatKeyPath(issue.path)}"` : 'the configuration';
      return `${formatLocation(findNodeOffset(document, issue.path))}: ${subject} must be ${issue.message}.`;
    }
    return issue.keys.slice(0, MAX_REPORTED_ISSUES).map((key) => {
      const path = [...issue.path, key];
      return `${formatLocation(findNodeOffset(document, path))}: unknown key "${formatKeyPath(path)}". The keys here are ${listAllowedKeys(schema, content, issue.path).join(', ')}.`;
    });
  });
  throw new UserError(issueMessages.slice(0, MAX_REPORTED_ISSUES).join(' '));
}

export function parseConfig(text: string, file: string): ConfigContent {
  return parseSettingsFile(text, file, false);
}

export function parsePolicy(text: string, file: string): ConfigContent {
  return parseSettingsFile(text, file, true);
}
