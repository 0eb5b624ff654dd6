import { BadRequestException } from '@nestjs/common';
import { ApiHeader } from '@nestjs/swagger';
import { input, type Request } from './input';

const MAX_KEY_LENGTH = 255;

/** The request's `Idempotency-Key`, if it has one. */
export function IdempotencyKey(): ParameterDecorator {
  const description =
    'A repeat with the same key acts once, and gets the first answer. Another request under that key gets 422';
  return input(keyOf, ApiHeader({ name: 'Idempotency-Key', required: false, description }));
}

function keyOf({ headers }: Request): string | undefined {
  const key = headers['idempotency-key']?.toString();
  if (key === '' || (key?.length ?? 0) > MAX_KEY_LENGTH)
    throw new BadRequestException(`Idempotency-Key: expected 1 to ${MAX_KEY_LENGTH} characters`);
  return key;
}
