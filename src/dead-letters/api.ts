import { z } from 'zod';
import { count, queueName } from '../config/schema';

export const STATUSES = ['open', 'replayed', 'resolved', 'discarded'] as const;
export type Status = (typeof STATUSES)[number];

export const deadLetterId = z.string().regex(/^\d{1,18}$/, 'expected the id of a dead letter');

const text = z
  .string()
  .max(1000)
  .regex(/^[^\0]*$/, 'expected text with no NUL');

export const filterSchema = z.strictObject({
  queue: text.optional().describe('The queue that it failed on'),
  status: z.enum(STATUSES).default('open'),
  cause: text.optional(),
});

export const listQuerySchema = filterSchema.extend({
  limit: count(1, 1000).default(50),
  cursor: z.string().optional().describe('`next` from the page before'),
});

export const replayRequestSchema = z.strictObject({
  body: z.string().optional().describe('Sent in place of the original, which stays on record'),
  destination: queueName.optional().describe('A queue; needed where the origin is unknown'),
});

export type Filter = z.output<typeof filterSchema>;
export type ListQuery = z.output<typeof listQuerySchema>;
export type ReplayRequest = z.output<typeof replayRequestSchema>;

export interface Page<Item> {
  items: Item[];
  total: number;
  next: string | null;
}

export interface DeadLetterItem {
  id: string;
  /** Null where the origin is unknown. */
  queue: string | null;
  messageId: string;
  correlationId: string | null;
  status: Status;
  cause: string;
  error: string;
  attempts: number;
  replays: number;
  /** Of the body, in bytes. */
  size: number;
  failedAt: string;
  lastFailedAt: string;
  /** Why it was discarded, or why its last replay could not be sent. */
  note: string | null;
}

export interface HistoryEntry {
  at: string;
  error: string;
  /** 0 before the first replay. */
  replay: number;
}

export interface ReplayEntry {
  number: number;
  at: string;
  destination: string;
  edited: boolean;
  messageId: string | null;
  outcome: 'resolved' | 'failed' | 'refused' | null;
}

export interface DeadLetter extends DeadLetterItem {
  origin: { exchange?: string; routingKey?: string; collectedFrom: string };
  headers: Record<string, unknown>;
  properties: Record<string, unknown>;
  /** Every failed attempt, oldest first. */
  history: HistoryEntry[];
  replayHistory: ReplayEntry[];
}
