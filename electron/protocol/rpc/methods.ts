// The RPC method table. A new method needs an entry here, a handler in the agent, and a caller.
import * as z from 'zod/mini';
import { MINUTE_MS } from '../../common/time.ts';
import { PACK_NAME_PATTERN, type Pack } from '../content.ts';
import { recordSchema } from '../events/record-schema.ts';
import type { Exception } from '../events/exception.ts';
import { MAX_PAGE_SIZE, type Histogram, type SearchPage } from '../history.ts';
import { INCIDENT_STATES, MAX_NOTE_LENGTH, type IncidentDetails, type IncidentSummary } from '../incidents.ts';
import { FILE_RESPONSES, PROCESS_RESPONSES, type ResponseReport } from '../response.ts';
import type { RetentionPreview } from '../retention.ts';
import type { RuleSummary } from '../rules.ts';
import type { SettingChanges, Settings } from '../settings.ts';
import { MAX_PAUSE_MINUTES, type AgentStatus, type PauseState, type ResourceUsage } from '../status.ts';
import type { TrafficView } from '../traffic.ts';
import { createStringSchema, declareResult, emptyParamsSchema, historyFilterSchema } from './schemas.ts';

export interface RpcMethodDefinition {
  params: z.ZodMiniType;
  result: unknown;
  /** Who may call it. Only a service has callers that are not administrators. */
  access: 'user' | 'administrator';
  exposedToRenderer: boolean;
  /** The reply timeout, if it is longer than `DEFAULT_TIMEOUT_MS`. */
  timeoutMs?: number;
  /** The timeout restarts for as long as the agent responds to `status`. */
  isLongRunning?: boolean;
  /** It adds to the history, so it counts against an ordinary user's write quota. */
  usesWriteQuota?: boolean;
  /** It changes nothing, and is cancelled when its client disconnects. */
  isCancellable?: boolean;
}

const positiveIntegerSchema = z.int().check(z.gte(1));
const pageSizeSchema = positiveIntegerSchema.check(z.lte(MAX_PAGE_SIZE));
const incidentIdSchema = createStringSchema(64);
const incidentStateSchema = z.enum(INCIDENT_STATES);

const settingChangesSchema = z.strictObject({
  // The configuration's own schema validates the keys and values.
  changes: z.record(z.string(), z.unknown()) as z.ZodMiniType<SettingChanges>,
});

const responseReportSchema = z.strictObject({
  action: z.enum([...FILE_RESPONSES, ...Object.values(PROCESS_RESPONSES)]),
  file: z.optional(z.strictObject({ path: createStringSchema(32_768), sha256: z.optional(createStringSchema(64)) })),
  process: z.optional(
    z.strictObject({
      pid: z.int(),
      entity_id: createStringSchema(64),
      name: createStringSchema(1024),
      start: z.iso.datetime(),
    }),
  ),
  count: z.optional(z.int()),
  error: z.optional(createStringSchema(8192)),
  incident: z.optional(incidentIdSchema),
  automatic: z.optional(z.boolean()),
  onBehalfOf: z.optional(
    z.object({ name: z.optional(createStringSchema(256)), uid: z.optional(createStringSchema(64)) }),
  ),
}) satisfies z.ZodMiniType<ResponseReport>;

const packPartSchema = z.strictObject({
  kind: createStringSchema(32),
  count: z.int(),
  files: z.array(z.strictObject({ name: z.string(), text: z.string() })),
});

const packSchema = z.strictObject({
  name: z.string().check(z.regex(PACK_NAME_PATTERN)),
  source: createStringSchema(8192),
  parts: z.array(packPartSchema).check(z.maxLength(16)),
}) satisfies z.ZodMiniType<Pack>;

const METHOD_TABLE = {
  status: {
    params: emptyParamsSchema,
    result: declareResult<AgentStatus>(),
    access: 'user',
    exposedToRenderer: false,
  },
  cost: {
    params: emptyParamsSchema,
    result: declareResult<ResourceUsage>(),
    access: 'user',
    exposedToRenderer: true,
  },
  search: {
    params: z.extend(historyFilterSchema, { limit: pageSizeSchema, order: z.optional(z.enum(['newest', 'oldest'])) }),
    result: declareResult<SearchPage>(),
    access: 'user',
    exposedToRenderer: true,
    isCancellable: true,
  },
  /** With `exact`, counts are never sampled, which can take several seconds. */
  histogram: {
    params: z.extend(historyFilterSchema, { bars: pageSizeSchema, exact: z.optional(z.boolean()) }),
    result: declareResult<Histogram>(),
    access: 'user',
    exposedToRenderer: true,
    timeoutMs: MINUTE_MS,
    isCancellable: true,
  },
  traffic: {
    params: emptyParamsSchema,
    result: declareResult<TrafficView>(),
    access: 'administrator',
    exposedToRenderer: true,
  },
  incidents: {
    params: z.strictObject({ state: incidentStateSchema, limit: positiveIntegerSchema }),
    result: declareResult<IncidentSummary[]>(),
    access: 'user',
    exposedToRenderer: true,
    isCancellable: true,
  },
  incident: {
    params: z.strictObject({ incident: incidentIdSchema }),
    result: declareResult<IncidentDetails>(),
    access: 'user',
    exposedToRenderer: true,
    timeoutMs: MINUTE_MS,
    isCancellable: true,
  },
  /** Without `incident`, applies to all open incidents. Skips those with an alert after sequence number `through`. */
  review: {
    params: z.strictObject({ incident: z.optional(incidentIdSchema), state: incidentStateSchema, through: z.int() }),
    result: declareResult<number>(),
    access: 'user',
    exposedToRenderer: true,
    timeoutMs: MINUTE_MS,
    usesWriteQuota: true,
  },
  note: {
    params: z.strictObject({
      incident: incidentIdSchema,
      text: createStringSchema(MAX_NOTE_LENGTH).check(z.minLength(1)),
    }),
    result: declareResult<null>(),
    access: 'user',
    exposedToRenderer: true,
    usesWriteQuota: true,
  },
  /** Creates an exception for each alert up to `through`, resolves the incident, and returns the new exceptions. */
  expect: {
    params: z.strictObject({ incident: incidentIdSchema, through: z.int() }),
    result: declareResult<Exception[]>(),
    access: 'user',
    exposedToRenderer: true,
    timeoutMs: MINUTE_MS,
    usesWriteQuota: true,
  },
  exceptions: {
    params: emptyParamsSchema,
    result: declareResult<Exception[]>(),
    access: 'user',
    exposedToRenderer: true,
    isCancellable: true,
  },
  removeException: {
    params: z.strictObject({ id: z.int() }),
    result: declareResult<null>(),
    access: 'user',
    exposedToRenderer: true,
    usesWriteQuota: true,
  },
  recordResponse: {
    params: responseReportSchema,
    result: declareResult<null>(),
    access: 'user',
    exposedToRenderer: false,
    usesWriteQuota: true,
  },
  /** Stores what a replay produced. */
  importRecords: {
    params: z.strictObject({ records: z.array(recordSchema) }),
    result: declareResult<null>(),
    access: 'administrator',
    exposedToRenderer: false,
  },
  /** Rehashes every watched file, and returns when the baseline is up to date. */
  rehash: {
    params: emptyParamsSchema,
    result: declareResult<null>(),
    access: 'administrator',
    exposedToRenderer: false,
    timeoutMs: MINUTE_MS,
    isLongRunning: true,
  },
  /** Replaces a pack of the same name. */
  addContent: {
    params: packSchema,
    result: declareResult<null>(),
    access: 'administrator',
    exposedToRenderer: false,
    timeoutMs: 2 * MINUTE_MS,
  },
  removeContent: {
    params: z.strictObject({ name: z.string() }),
    result: declareResult<null>(),
    access: 'administrator',
    exposedToRenderer: true,
  },
  /** The rules for this operating system, including disabled ones. */
  rules: {
    params: emptyParamsSchema,
    result: declareResult<RuleSummary[]>(),
    access: 'user',
    exposedToRenderer: true,
  },
  settings: {
    params: emptyParamsSchema,
    result: declareResult<Settings>(),
    access: 'user',
    exposedToRenderer: true,
  },
  /** Returns when the changes are in effect. */
  changeSettings: {
    params: settingChangesSchema,
    result: declareResult<Settings>(),
    access: 'administrator',
    exposedToRenderer: true,
    timeoutMs: MINUTE_MS,
  },
  /** How many baseline entries the changes would take out of scope. Changes nothing. */
  countDroppedEntries: {
    params: settingChangesSchema,
    result: declareResult<number>(),
    access: 'administrator',
    exposedToRenderer: true,
  },
  /** How many records the policy would remove. Changes nothing. */
  previewRetention: {
    params: z.strictObject({ days: positiveIntegerSchema, megabytes: positiveIntegerSchema }),
    result: declareResult<RetentionPreview>(),
    access: 'administrator',
    exposedToRenderer: true,
  },
  pause: {
    params: z.strictObject({ minutes: z.number().check(z.gt(0), z.lte(MAX_PAUSE_MINUTES)) }),
    result: declareResult<PauseState>(),
    access: 'administrator',
    exposedToRenderer: true,
    timeoutMs: MINUTE_MS,
  },
  resume: {
    params: emptyParamsSchema,
    result: declareResult<null>(),
    access: 'administrator',
    exposedToRenderer: true,
    timeoutMs: MINUTE_MS,
  },
  /** Signs a checkpoint at the newest record. */
  checkpoint: {
    params: emptyParamsSchema,
    result: declareResult<null>(),
    access: 'administrator',
    exposedToRenderer: false,
    timeoutMs: MINUTE_MS,
  },
  /** Starts `status` pushes, and `appended` pushes if `history` is set. */
  subscribe: {
    params: z.strictObject({ history: z.boolean() }),
    result: declareResult<AgentStatus>(),
    access: 'user',
    exposedToRenderer: false,
  },
} as const satisfies Record<string, RpcMethodDefinition>;

type MethodTable = typeof METHOD_TABLE;

export type RpcMethod = keyof MethodTable;
export type RpcParams<M extends RpcMethod> = z.output<MethodTable[M]['params']>;
export type RpcResult<M extends RpcMethod> = MethodTable[M]['result'];
export type RendererMethod = {
  [M in RpcMethod]: MethodTable[M]['exposedToRenderer'] extends true ? M : never;
}[RpcMethod];

export const RPC_METHODS: Readonly<Record<RpcMethod, RpcMethodDefinition>> = METHOD_TABLE;
