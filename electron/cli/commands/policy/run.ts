import { existsSync } from 'node:fs';
import { createPolicyJsonSchema } from '../../../agent/config/json-schema.ts';
import { parsePolicy, type ConfigContent } from '../../../agent/config/parse.ts';
import { loadPolicy } from '../../../agent/config/policy.ts';
import { omitSecrets } from '../../../agent/config/settings.ts';
import { readTextFile } from '../../../agent/config/text-file.ts';
import { getPolicyPermissions, getSettingValues } from '../../../agent/config/values.ts';
import { locateInstance } from '../../../instance/paths.ts';
import { describeError, UserError } from '../../../common/errors.ts';
import { escapeControlCharacters, toEscapedJson } from '../../../common/text.ts';
import { exitWhenOutputFails, formatJsonLines, writeOutput, type CommonOptions } from '../../output.ts';

function printPolicy(file: string, content: ConfigContent, options: CommonOptions): Promise<void> {
  exitWhenOutputFails();
  const [values, permissions] = [getSettingValues(content), getPolicyPermissions(content)];
  values['forward.to'] &&= values['forward.to'].map(omitSecrets);
  if (options.json) return writeOutput(formatJsonLines([{ file, values, allow: permissions }]));
  const rows = [
    ...Object.entries(values),
    ...Object.entries(permissions).flatMap(([name, isAllowed]) =>
      isAllowed ? [] : [[`allow.${name}`, false] as const],
    ),
  ];
  const width = Math.max(...rows.map(([key]) => key.length));
  const lines = rows.map(([key, value]) => `  ${key.padEnd(width)}  ${toEscapedJson(value)}\n`);
  return writeOutput(
    `${escapeControlCharacters(file)} locks${lines.length > 0 ? ':' : ' nothing.'}\n${lines.join('')}`,
  );
}

export async function showPolicy(options: CommonOptions): Promise<void> {
  const instance = locateInstance(options);
  const { content, problem } = loadPolicy(instance);
  if (problem) throw new UserError(problem);
  if (options.json || existsSync(instance.policy)) await printPolicy(instance.policy, content, options);
  else
    await writeOutput(
      `This computer has no managed policy. Its place is ${escapeControlCharacters(instance.policy)}.\n`,
    );
}

export async function checkPolicy(file: string, options: CommonOptions): Promise<void> {
  let text: string;
  try {
    text = readTextFile(file);
  } catch (error) {
    throw new UserError(`Cannot read ${file}: ${describeError(error)}.`);
  }
  if (text === '') throw new UserError(`${file} is empty.`);
  await printPolicy(file, parsePolicy(text, file), options);
}

export async function printSchema({ json }: CommonOptions): Promise<void> {
  exitWhenOutputFails();
  await writeOutput(`${JSON.stringify(createPolicyJsonSchema(), undefined, json ? 0 : 2)}\n`);
}
