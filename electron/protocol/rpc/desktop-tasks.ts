// The table of tasks that the renderer requests from the main process, which has the user's privileges whichever
// account runs the agent.
import * as z from 'zod/mini';
import type { FamilySummary } from '../family.ts';
import type { VerificationResult } from '../integrity.ts';
import { NOTIFICATION_LEVELS, type NotificationOutcome, type Preferences } from '../preferences.ts';
import { MAX_QUERY_LENGTH } from '../query.ts';
import { PROCESS_VERBS, type FileState, type QuarantinedFile, type ResponseReport } from '../response.ts';
import type { ModelRobustness } from '../robustness.ts';
import type { SelfTestResult } from '../selftest.ts';
import { createStringSchema, declareResult, emptyParamsSchema, historyFilterSchema } from './schemas.ts';

const MAX_SAVED_SEARCHES = 100;

const pathSchema = z.string().check(z.regex(/^[^\0]{1,32768}$/));
const idSchema = z.string().check(z.regex(/^[\da-f-]{1,40}$/));
const timeOfDaySchema = z.string().check(z.regex(/^\d\d:\d\d$/));
const quarantineTargetsSchema = z.strictObject({
  files: z.array(
    z.strictObject({
      path: pathSchema,
      sha256: z.string().check(z.regex(/^[\da-f]{64}$/)),
      reason: z.optional(z.string()),
      incident: z.optional(idSchema),
    }),
  ),
});

const preferenceChangesSchema = z.partial(
  z.object({
    welcomed: z.boolean(),
    notifications: z.enum(NOTIFICATION_LEVELS),
    quietHours: z.object({ enabled: z.boolean(), from: timeOfDaySchema, to: timeOfDaySchema }),
    savedSearches: z
      .array(
        z.object({
          name: createStringSchema(200),
          query: createStringSchema(MAX_QUERY_LENGTH),
          kind: createStringSchema(40),
        }),
      )
      .check(z.maxLength(MAX_SAVED_SEARCHES)),
    startAtLogin: z.boolean(),
  }),
) satisfies z.ZodMiniType<Partial<Preferences>>;

/** Each task runs a CLI command and returns its parsed `--json` lines. */
const COMMAND_TASKS = {
  quarantined: { params: emptyParamsSchema, result: declareResult<QuarantinedFile[]>() },
  quarantine: { params: quarantineTargetsSchema, result: declareResult<QuarantinedFile[]>() },
  restore: {
    params: z.strictObject({ id: idSchema, to: z.optional(pathSchema) }),
    result: declareResult<QuarantinedFile[]>(),
  },
  deleteQuarantined: { params: z.strictObject({ id: idSchema }), result: declareResult<QuarantinedFile[]>() },
  controlProcess: {
    params: z.strictObject({
      verb: z.enum(PROCESS_VERBS),
      entity: createStringSchema(64),
      incident: z.optional(idSchema),
    }),
    result: declareResult<ResponseReport[]>(),
  },
  verify: { params: emptyParamsSchema, result: declareResult<VerificationResult[]>() },
  selftest: { params: z.strictObject({ live: z.boolean() }), result: declareResult<SelfTestResult[]>() },
  updateContent: { params: emptyParamsSchema, result: declareResult<unknown[]>() },
  addContent: { params: z.strictObject({ path: pathSchema }), result: declareResult<unknown[]>() },
  rememberFamily: {
    params: z.strictObject({ name: createStringSchema(200), path: pathSchema }),
    result: declareResult<FamilySummary[]>(),
  },
  robustness: { params: emptyParamsSchema, result: declareResult<ModelRobustness[]>() },
};

/** Tasks that open a dialog return `null` if it is cancelled. */
export const TASKS = {
  ...COMMAND_TASKS,
  /** Applies the changes in `params`, and returns all preferences. */
  preferences: { params: preferenceChangesSchema, result: declareResult<Preferences>() },
  choosePath: {
    params: z.strictObject({ pathKind: z.enum(['file', 'directory', 'new-file']) }),
    result: declareResult<string | null>(),
  },
  exportRecords: {
    params: z.strictObject({ filter: historyFilterSchema, format: z.enum(['csv', 'jsonl']) }),
    result: declareResult<{ path: string; records: number } | null>(),
  },
  exportIncident: { params: z.strictObject({ incident: idSchema }), result: declareResult<{ path: string } | null>() },
  /** Reads the disk. The results are in the order of `files`. */
  getFileStates: { params: quarantineTargetsSchema, result: declareResult<FileState[]>() },
  /** The subset of `pids` that is not suspended. Always empty except on Linux. */
  getRunningPids: { params: z.strictObject({ pids: z.array(z.int()) }), result: declareResult<number[]>() },
  /** `notification` is absent if no alert was raised. */
  sendTestAlert: {
    params: emptyParamsSchema,
    result: declareResult<{ trigger?: string; notification?: NotificationOutcome }>(),
  },
  /** Default directories for decoys. */
  getDocumentDirectories: { params: emptyParamsSchema, result: declareResult<string[]>() },
  /** Replaces the current scan. Its progress arrives in `scan-report` messages. */
  startScan: { params: z.strictObject({ paths: z.array(pathSchema) }), result: declareResult<void>() },
  /** Opens a dialog, and scans the selected paths. */
  chooseAndScan: {
    params: z.strictObject({ pathKind: z.enum(['files', 'directories']) }),
    result: declareResult<void>(),
  },
  stopScan: { params: emptyParamsSchema, result: declareResult<void>() },
};

export type Task = keyof typeof TASKS;
export type CommandTask = keyof typeof COMMAND_TASKS;
export type TaskParams<T extends Task> = z.output<(typeof TASKS)[T]['params']>;
export type TaskResult<T extends Task> = (typeof TASKS)[T]['result'];
