import { z } from 'zod';

export const MAX_MESSAGE_BYTES = 10 * 1024 * 1024;

const shortText = z
  .string()
  .refine((text) => Buffer.byteLength(text) <= 255, 'expected at most 255 bytes');

export const sendRequestSchema = z.strictObject({
  messages: z
    .array(
      z.strictObject({
        body: z.string(),
        encoding: z.enum(['utf8', 'base64']).default('utf8').describe('How `body` holds the bytes'),
        contentType: shortText.optional(),
        id: shortText.min(1).optional(),
        headers: z.record(shortText, z.union([z.string(), z.number(), z.boolean()])).optional(),
      }),
    )
    .min(1)
    .max(1000),
});

export const giveUpRequestSchema = z.strictObject({ messageId: z.string() });

export type SendRequest = z.output<typeof sendRequestSchema>;
export type GiveUpRequest = z.output<typeof giveUpRequestSchema>;

export interface SendResult {
  messages: { id: string }[];
}

export interface HeldMessage {
  messageId: string;
  receivedAt: string;
  error: string;
}

export interface PauseState {
  name: string;
  paused: boolean;
}
