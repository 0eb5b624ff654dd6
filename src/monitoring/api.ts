import { z } from 'zod';

export const FINDING_KINDS = [
  'broker-down',
  'broker-alarm',
  'database-down',
  'unknown',
  'disconnected',
  'holding',
  'held',
  'failing',
  'not-stored',
  'not-collected',
  'stuck',
  'waiting-groups',
  'paused',
  'dead-letters',
  'job-paused',
  'risk',
] as const;

const time = z.iso.datetime();

export const findingSchema = z.object({
  kind: z.enum(FINDING_KINDS),
  severity: z
    .enum(['error', 'warning'])
    .describe('An error keeps messages from moving, or will lose some. A warning needs a look'),
  culprit: z
    .enum(['broker', 'database', 'target', 'messages', 'setup', 'operator'])
    .nullable()
    .describe('Whose fault it is. Null where the service cannot tell'),
  title: z.string().describe('What is wrong, in one sentence'),
  reason: z.string().optional().describe('The error behind it. It never quotes a message'),
  advice: z.string().describe('What it means, and what to do. For a risk, often a shell command'),
  since: time.nullable(),
  queue: z.string().optional().describe('Absent for dead letters of unknown origin'),
  job: z.string().optional(),
  count: z.int().optional().describe('How many messages, groups or dead letters it is about'),
  quietUntil: time.optional().describe('The end of a `Retry-After` that stops the queue'),
});

export const verdictSchema = z.object({
  level: z.enum(['well', 'warning', 'error']).describe('The worst severity among the findings'),
  headline: z.string(),
  findings: z.array(findingSchema).describe('Errors first'),
  instances: z.int().nullable().describe('How many are running'),
  deadLetters: z
    .int()
    .nullable()
    .describe('All that are open, with those of collected queues and of unknown origin'),
  origins: z
    .array(
      z.object({
        queue: z.string().nullable().describe('Null where the origin is unknown'),
        deadLetters: z.int().describe('Open ones'),
        isOurs: z.boolean().describe('Whether `/api/queues` lists it'),
      }),
    )
    .nullable()
    .describe('Every queue that a stored dead letter failed on, to filter by and to replay to'),
});

export type Finding = z.output<typeof findingSchema>;
export type Verdict = z.output<typeof verdictSchema>;
