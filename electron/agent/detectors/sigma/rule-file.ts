import { visit, type Document } from 'yaml';
import { describeError } from '../../../common/errors.ts';
import { describeYamlError, findYamlError, findNodeOffset, readYaml, type YamlError } from '../../config/yaml.ts';
import { parseDocument } from './documents.ts';
import { RuleError, type SigmaDocument } from './rule.ts';

const MAX_FILE_LENGTH = 1024 * 1024;

export interface RuleFile {
  documents: SigmaDocument[];
  /** Each begins with the file and line. */
  problems: string[];
}

/** Sigma treats 0x3e7 and 1.10 as strings. */
function preserveNumberLiterals(document: Document): void {
  visit(document, {
    Scalar(_, scalar) {
      if (typeof scalar.value === 'number') scalar.value = scalar.source;
    },
  });
}

/** An error discards only the document that contains it. */
export function parseRuleFile(name: string, text: string): RuleFile {
  const createRejection = (reason: string): RuleFile => ({ documents: [], problems: [`${name}:1: ${reason}.`] });
  if (text.length > MAX_FILE_LENGTH) return createRejection('file size exceeds 1 MB');

  const yaml = readYaml(text);
  const formatLocation = (offset: number): string => `${name}:${yaml.getLineNumber(offset)}`;
  const formatYamlError = (yamlError: YamlError): string =>
    `${formatLocation(yamlError.offset)}: this is not valid YAML. ${describeYamlError(yamlError, text)}.`;
  const file: RuleFile = { documents: [], problems: yaml.limitError ? [formatYamlError(yaml.limitError)] : [] };
  for (const document of yaml.documents) {
    const yamlError = findYamlError(document);
    if (yamlError) {
      file.problems.push(formatYamlError(yamlError));
      continue;
    }
    try {
      preserveNumberLiterals(document);
      const value: unknown = document.toJS();
      if (value !== null) file.documents.push(parseDocument(value, formatLocation(findNodeOffset(document, []))));
    } catch (error) {
      file.problems.push(
        `${formatLocation(findNodeOffset(document, error instanceof RuleError ? error.path : []))}: ${describeError(error)}.`,
      );
    }
  }
  return file.documents.length + file.problems.length > 0 ? file : createRejection('file contains no rule');
}
