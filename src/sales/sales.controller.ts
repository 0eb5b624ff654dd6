import { randomUUID } from 'node:crypto';
import { BadRequestException, HttpCode, Post, Req } from '@nestjs/common';
import { Allow, GuardedController } from '../access/access.guard';
import { contentOf, type Request } from '../http/input';
import { BodyLimit } from '../http/server';
import { MAX_SALE_BYTES, readSale, type Sale } from './read-sale';
import { SalesService } from './sales.service';

/** An AMQP message id has 255 bytes, and each may be percent-encoded. */
const MAX_KEY_LENGTH = 3 * 255;

@GuardedController('db-service')
export class SalesController {
  constructor(private readonly sales: SalesService) {}

  @Post()
  @HttpCode(200)
  @Allow('client')
  @BodyLimit(MAX_SALE_BYTES)
  record(@Req() request: Request): Promise<Sale> {
    const key = String(request.headers['idempotency-key'] ?? '') || randomUUID();
    if (key.length > MAX_KEY_LENGTH) {
      throw new BadRequestException(
        `Idempotency-Key is longer than the limit of ${MAX_KEY_LENGTH} characters`,
      );
    }
    return this.sales.record(readSale(contentOf(request)), key);
  }
}
