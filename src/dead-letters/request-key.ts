import { createHash, createHmac } from 'node:crypto';
import { BadRequestException, UnprocessableEntityException } from '@nestjs/common';
import { ApiHeader } from '@nestjs/swagger';
import type { Request } from '../platform/http/input';

const MAX_KEY_LENGTH = 255;

export const TakesIdempotencyKey = (): MethodDecorator =>
  ApiHeader({
    name: 'Idempotency-Key',
    required: false,
    description: 'A repeat with the same key acts once. Another request under that key gets 422',
  });

export interface RequestKey {
  keyDigest: Buffer;
  requestDigest: Buffer;
}

/**
 * Each caller has its own keys. A request can quote an encrypted body, so its digest depends on the
 * key, which is not stored.
 */
export function requestKeyOf(
  { headers }: Request,
  who: string,
  request: object,
): RequestKey | undefined {
  const key = headers['idempotency-key']?.toString();
  if (key === undefined) return undefined;
  if (key === '' || key.length > MAX_KEY_LENGTH)
    throw new BadRequestException(`Idempotency-Key: expected 1 to ${MAX_KEY_LENGTH} characters`);
  return {
    keyDigest: createHash('sha256')
      .update(JSON.stringify([who, key]))
      .digest(),
    requestDigest: createHmac('sha256', key).update(JSON.stringify(request)).digest(),
  };
}

/** Gives the id of what `create` makes, or of what an earlier request with this key made. */
export async function oncePerKey(
  key: RequestKey | undefined,
  find: (keyDigest: Buffer) => Promise<{ id: string; requestDigest: Buffer }[]>,
  create: () => Promise<string>,
): Promise<string> {
  if (!key) return create();
  const findEarlier = async (): Promise<string | undefined> => {
    const [earlier] = await find(key.keyDigest);
    if (earlier && !earlier.requestDigest.equals(key.requestDigest))
      throw new UnprocessableEntityException('This Idempotency-Key was used for another request');
    return earlier?.id;
  };
  const earlier = await findEarlier();
  if (earlier !== undefined) return earlier;
  try {
    return await create();
  } catch (error) {
    // Of two that arrive together, the database lets one through, and the other ends up here.
    const winner = await findEarlier();
    if (winner === undefined) throw error;
    return winner;
  }
}
