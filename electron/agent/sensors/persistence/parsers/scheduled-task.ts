import { tryOrUndefined } from '../../../../common/errors.ts';
import type { PersistenceFact } from '../../../../protocol/events/persistence.ts';
import { addUnparsedFallback, createCommandFact, decodeWindowsText, type SourceFile } from './parser.ts';
import { assertSize, markupLibraries } from './markup.ts';

const MAX_TASK_DEPTH = 32;

interface TaskActions {
  commands: string[];
  classIds: string[];
}

interface TaskDocument {
  Task?: {
    Actions?: { Exec?: { Command?: string[]; Arguments?: string[] }[]; ComHandler?: { ClassId?: string[] }[] }[];
  }[];
}

function parseTaskActions(xml: string): TaskActions {
  assertSize(xml.length);
  const parser = new markupLibraries!.xml.XMLParser({
    isArray: () => true,
    removeNSPrefix: true,
    parseTagValue: false,
    trimValues: false,
    // Enables numeric character references.
    htmlEntities: true,
    maxNestedTags: MAX_TASK_DEPTH,
  });
  const actions = (parser.parse(xml) as TaskDocument).Task?.flatMap((task) => task.Actions ?? []) ?? [];
  return {
    commands: actions
      .flatMap((action) => action.Exec ?? [])
      .map(({ Command = [], Arguments = [] }) =>
        [...Command, ...Arguments]
          .map((text) => text.trim())
          .join(' ')
          .trim(),
      ),
    classIds: actions
      .flatMap((action) => action.ComHandler ?? [])
      .flatMap(({ ClassId = [] }) => ClassId.map((id) => id.trim())),
  };
}

export function parseScheduledTask({ content }: SourceFile): PersistenceFact[] {
  const { commands = [], classIds = [] } =
    tryOrUndefined(() => parseTaskActions(decodeWindowsText(content, 'utf8'))) ?? {};
  return addUnparsedFallback([
    ...commands.map((command) => createCommandFact('task', command)),
    ...classIds.map((classId): PersistenceFact => ({ type: 'component', value: classId, weight: 'routine' })),
  ]);
}
