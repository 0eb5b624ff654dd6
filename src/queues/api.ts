import { z } from 'zod';
import { QUEUE_STATES } from '../catalogue/status';
import { DAY, HOUR, MINUTE, SECOND } from '../common/duration';
import { duration } from '../platform/config/duration';
import {
  ackTimeout,
  delay,
  exchangeSettingsSchema,
  queueSettingsSchema,
  ttl,
} from '../platform/config/queue-settings';
import { count, flag } from '../platform/config/values';
import type { Page } from '../platform/http/page';
import { STATISTICS, type Statistic } from '../platform/stats/observer';

export const MAX_MESSAGE_BYTES = 10 * 1024 * 1024;
const MAX_BATCH = 1000;
const MAX_HEADER_BYTES = 16 * 1024;

const shortText = z
  .string()
  .refine((text) => Buffer.byteLength(text) <= 255, 'expected at most 255 bytes');
/** JSON can spell half of a surrogate pair, and UTF-8 would turn it into something else. */
const isWhole = (text: string): boolean => !/\p{Cs}/u.test(text);
const identifier = shortText
  .min(1)
  .refine((text) => isWhole(text) && !text.includes('\uFFFD'), 'expected well-formed text');
const encoding = z.enum(['utf8', 'base64']).describe('How `body` holds the bytes');

const draftSchema = z
  .strictObject({
    body: z.string(),
    encoding: encoding.default('utf8'),
    contentType: shortText.optional(),
    id: identifier.optional().describe('A random one by default. A FIFO queue drops a repeat'),
    groupId: identifier.optional().describe('On a FIFO queue; messages with none share a group'),
    delay: delay.optional().describe('Shorter than its own and the queue’s `ttl`'),
    ttl: ttl.optional(),
    headers: z
      .record(shortText, z.unknown())
      .describe('Any JSON; `{ "!": "int64", "value": 3 }` names an AMQP type')
      .refine(
        (headers) => JSON.stringify(headers).length <= MAX_HEADER_BYTES,
        `expected at most ${MAX_HEADER_BYTES} characters in all`,
      )
      .optional(),
  })
  // Node skips what is not base64, and would send the rest as if nothing were wrong.
  .refine(
    ({ body, encoding }) => (encoding === 'base64' ? !/[^\w+/=\s-]/.test(body) : isWhole(body)),
    {
      path: ['body'],
      error: 'expected well-formed text, or base64 with "encoding": "base64"',
    },
  );

export const sendRequestSchema = z.strictObject({
  messages: z.array(draftSchema).min(1).max(MAX_BATCH),
});
export const sendResultSchema = z.object({
  messages: z.array(
    z.object({
      id: z.string(),
      repeat: z
        .literal(true)
        .optional()
        .describe('The FIFO queue has seen this id in the last 5 minutes, and drops the message'),
    }),
  ),
});

export const receiveRequestSchema = z.strictObject({
  max: count(1, MAX_BATCH).default(1),
  wait: duration(0, 20 * SECOND)
    .default(0)
    .describe('How long to wait for a first message'),
  ackTimeout: ackTimeout.optional(),
});

const receivedSchema = z.object({
  id: z.string(),
  body: z.string(),
  encoding,
  contentType: z.string().optional(),
  contentEncoding: z.string().optional(),
  groupId: z.string().optional(),
  headers: z.record(z.string(), z.unknown()),
  typedHeaders: z
    .record(z.string(), z.unknown())
    .optional()
    .describe('The headers whose AMQP type their plain value does not tell, each with its type'),
  lock: z.string(),
  deliveries: z.int().describe('1 the first time'),
});
export const receiveResultSchema = z.object({ messages: z.array(receivedSchema) });

export const ackRequestSchema = z.strictObject({
  locks: z.array(z.string().max(100)).min(1).max(MAX_BATCH),
});
export const nackRequestSchema = ackRequestSchema.extend({
  delay: delay.default(0).describe('Before it comes back'),
});
export const extendRequestSchema = ackRequestSchema.extend({
  ackTimeout: ackTimeout.optional().describe('From now'),
});
export const settledSchema = z.object({ settled: z.int() });

export const forceSchema = z.strictObject({
  force: flag
    .default(false)
    .describe('Needed if anything would be lost. The 409 without it says what, under `loss`'),
});
export const removedSchema = z.object({
  removed: z.int().describe('How many messages were destroyed'),
});

const version = z.string().describe('Of the settings. Give it back in a PUT');
const editedVersion = version
  .max(100)
  .nullish()
  .describe(
    'As it was read. A change or a delete since then is a 409. Null asks for a name that is free',
  );
export const queueEditSchema = queueSettingsSchema.extend({ version: editedVersion });
export const exchangeEditSchema = exchangeSettingsSchema.extend({ version: editedVersion });

const reading = z.int().nullable();

export const queueSchema = z.object({
  name: z.string(),
  madeIn: z
    .enum(['config', 'api'])
    .describe('Only one made through the API can be changed through it'),
  version,
  target: z.enum(['handler', 'http', 'table']).nullable(),
  ...Object.fromEntries(
    Object.entries(queueSettingsSchema.shape).map(([name, setting]) => [
      name,
      z.unknown().describe(setting.description ?? ''),
    ]),
  ),
  state: z.enum(QUEUE_STATES),
  reason: z.string().optional(),
  since: z.iso.datetime().optional(),
  waitsFor: z
    .enum(['target', 'database', 'broker'])
    .optional()
    .describe('Who must recover for a queue that is holding to go on'),
  ready: reading,
  unacked: reading.describe('In the hands of all instances'),
  held: reading.optional().describe('The part of `unacked` that the target has failed'),
  heldSince: z.iso.datetime().optional().describe('Of the oldest held message'),
  heldReason: z.string().optional(),
  quietUntil: z.iso
    .datetime()
    .optional()
    .describe('The end of a `Retry-After` that stops the queue'),
  unsettled: z
    .object({ reason: z.string(), since: z.iso.datetime().optional() })
    .optional()
    .describe('Why retries or dead letters cannot be stored, so that their messages stay unacked'),
  partial: z
    .literal(true)
    .optional()
    .describe("Other instances cannot be read, so `state`, `unacked` and `held` are this one's"),
  locked: reading.describe('By REST receivers'),
  delayed: reading,
  retrying: reading,
  deadLetters: reading,
  waitingGroups: reading,
  groupsWaitSince: z.iso.datetime().optional(),
  stuck: z.int().optional().describe('Messages that could not be moved on when their time came'),
  stuckReason: z.string().optional(),
  withPriority: z
    .int()
    .optional()
    .describe('FIFO messages that came over AMQP with a priority, which RabbitMQ 4 may reorder'),
});

export const queuePageSchema = z.object({
  items: z.array(queueSchema),
  total: z.int(),
  next: z.string().nullable(),
  partial: z
    .literal(true)
    .optional()
    .describe('Queues made through the API are missing, as PostgreSQL has not been reached yet'),
});

export const exchangeSchema = z.object({
  name: z.string(),
  madeIn: queueSchema.shape.madeIn,
  queues: z.array(z.string()),
  version,
});

export const statsQuerySchema = z.strictObject({ range: duration(MINUTE, 30 * DAY).default(HOUR) });
const counts = Object.fromEntries(STATISTICS.map((name) => [name, z.int()])) as Record<
  Statistic,
  z.ZodInt
>;
export const statsSchema = z.object({
  inQueue: reading,
  inFlight: reading,
  delayed: reading,
  step: z.int().describe('The length of each point, in milliseconds'),
  totals: z.object(counts),
  series: z.array(z.object({ at: z.iso.datetime(), ...counts })),
});

export const delayedSchema = z.object({
  id: z.string().describe('For cancelling it'),
  messageId: z.string(),
  groupId: z.string().optional(),
  dueAt: z.iso.datetime(),
  size: z.int(),
});

export const waitingGroupSchema = z.object({
  groupId: z.string().describe('Empty for the messages with no group'),
  messageId: z.string(),
  deadLetterId: z
    .string()
    .nullable()
    .describe('Replay or discard this one. Null until it is collected'),
  error: z.string(),
  since: z.iso.datetime(),
  waiting: z.int().describe('Messages behind it'),
});

export const pauseStateSchema = z.object({ name: z.string(), paused: z.boolean() });

export const infoSchema = z.object({
  environment: z.string().describe('The vhost'),
  sales: z.boolean(),
  canEncrypt: z.boolean(),
  needsToken: z.boolean(),
  caller: z.object({ name: z.string(), role: z.enum(['client', 'viewer', 'operator']) }),
});

export type SendRequest = z.output<typeof sendRequestSchema>;
export type SendResult = z.output<typeof sendResultSchema>;
export type ReceiveRequest = z.output<typeof receiveRequestSchema>;
export type Received = z.output<typeof receivedSchema>;
export type ReceiveResult = z.output<typeof receiveResultSchema>;
export type AckRequest = z.output<typeof ackRequestSchema>;
export type NackRequest = z.output<typeof nackRequestSchema>;
export type ExtendRequest = z.output<typeof extendRequestSchema>;
export type Settled = z.output<typeof settledSchema>;
export type Force = z.output<typeof forceSchema>;
export type Removed = z.output<typeof removedSchema>;
export type QueueEdit = z.output<typeof queueEditSchema>;
export type ExchangeEdit = z.output<typeof exchangeEditSchema>;
export type QueueSettingsInput = z.input<typeof queueSettingsSchema>;
/** Durations are in milliseconds. */
export type Queue = z.output<typeof queueSchema> & z.output<typeof queueSettingsSchema>;
export type QueuePage = Page<Queue> & { partial?: true };
export type Exchange = z.output<typeof exchangeSchema>;
export type StatsQuery = z.output<typeof statsQuerySchema>;
export type Stats = z.output<typeof statsSchema>;
export type Delayed = z.output<typeof delayedSchema>;
export type WaitingGroup = z.output<typeof waitingGroupSchema>;
export type PauseState = z.output<typeof pauseStateSchema>;
export type Info = z.output<typeof infoSchema>;
