import { z } from 'zod';
import { DEAD_LETTER_REASONS } from '../policy/failure';

const time = z.iso.datetime().refine((text) => text >= '1970');

const attemptSchema = z.object({
  at: time,
  error: z.string(),
  /** The whole error, if the message is encrypted. */
  sealedError: z.base64().optional(),
});

const epoch = z.int().min(0).max(Date.UTC(9999));

/** What has happened to a message so far. It travels with every copy, so no instance keeps state. */
export const journeySchema = z.object({
  queue: z.string(),
  /** How it first arrived. */
  exchange: z.string(),
  routingKey: z.string(),
  attempts: z.array(attemptSchema),
  /** When its TTL ends, in milliseconds since 1970. It is set once, when the service first sees it. */
  expiresAt: epoch.optional(),
  /** The end of its delay, on the way to a FIFO queue. */
  notBefore: epoch.optional(),
  /** The evidence showed that it draws the failures that would otherwise be held. */
  convicted: z.boolean().optional(),
  /** A hold sent it to the tail. */
  passedOver: z.enum(['failed', 'untried']).optional(),
  /** Set on a replay. `digest`, of the body, shows if a consumer has copied this onto another message. */
  replay: z.object({ key: z.guid(), number: z.int32().positive(), digest: z.string() }).optional(),
  /** Set once its queue has given up on it. */
  verdict: z
    .object({
      reason: z.enum(DEAD_LETTER_REASONS),
      at: time,
      /** The dead letter's key, where it is fixed beforehand, as for a FIFO group to wait on. */
      key: z.guid().optional(),
      /** It must become a dead letter and not move, as its FIFO group may be waiting for one. */
      mustStay: z.boolean().optional(),
      /** It is taken care of, and this copy is only for others who listen to the error exchange. */
      isNotice: z.boolean().optional(),
    })
    .optional(),
});

export type Attempt = z.infer<typeof attemptSchema>;
export type Journey = z.infer<typeof journeySchema>;
export type ReplayMark = NonNullable<Journey['replay']>;
