import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { SECOND } from '../../common/duration';
import { Broker } from '../../platform/broker/broker';
import { limitOf, refusesWhenFull } from '../../platform/broker/management/queue-setup';
import { within } from '../../platform/concurrency/time';
import { Database } from '../../platform/database/database';
import { MAX_BATCH } from './job-batches';

const sizesSchema = z.object({
  messages_ready: z.number().default(0),
  message_bytes_ready: z.number().default(0),
});

/** Keeps a replay from pushing the oldest messages out of a queue that drops them when it is full. */
@Injectable()
export class LengthLimits {
  /** By queue, the largest body replayed since it was last empty. */
  private readonly largestSent = new Map<string, number>();

  constructor(
    private readonly broker: Broker,
    private readonly database: Database,
  ) {}

  /** How many of these dead letters fit, or why none does. Only the management API shows a limit. */
  async roomIn(queue: string, ids: string[]): Promise<number | string> {
    const { management, topology } = this.broker;
    const setup = (await management.setupOf(queue)) ?? management.lastSurvey?.queue(queue);
    if (!setup || setup.type === 'stream' || refusesWhenFull(setup)) return Infinity;
    const [maxLength, maxBytes] = [
      limitOf(setup, 'max-length'),
      limitOf(setup, 'max-length-bytes'),
    ];
    if (maxLength === Infinity && maxBytes === Infinity) return Infinity;

    const { ready = 0, consumers = 0 } = (await topology.inspect(queue)) ?? {};
    const size = maxBytes === Infinity ? 1 : await this.bodySize(queue, ready, ids);
    const capacity = Math.min(maxLength, Math.floor(maxBytes / size));
    // A queue that is being read has live traffic too, which needs some of the room.
    const room = (consumers > 0 ? Math.ceil(capacity / 2) : capacity) - ready;
    if (room <= 0) return `Waiting: ${queue} is near its length limit, and would drop messages`;
    // `JobBatches` does not await a full batch's confirms, so the next count of `ready` would miss it.
    return Math.min(room, MAX_BATCH - 1);
  }

  /** A high estimate of one body's size, waiting or next to go. The broker's own figures are seconds old. */
  private async bodySize(queue: string, ready: number, ids: string[]): Promise<number> {
    const [next] = await this.database.query<{ largest: number | null }>(
      'SELECT max(octet_length(body)) AS largest FROM dlc.originals WHERE id = ANY ($1::bigint[])',
      [ids.slice(0, MAX_BATCH)],
    );
    const waiting = ready > 0 ? (this.largestSent.get(queue) ?? 0) : 0;
    const largest = Math.max(next?.largest ?? 0, waiting, 1);
    this.largestSent.set(queue, largest);
    return ready > 0 ? Math.max(largest, await this.averageSizeIn(queue)) : largest;
  }

  private async averageSizeIn(queue: string): Promise<number> {
    const { api, problem } = this.broker.management;
    if (!api || problem) return 0;
    const columns = Object.keys(sizesSchema.shape).join(',');
    return within(SECOND, api.get(['queues', api.vhost, queue], sizesSchema, { columns })).then(
      (sizes) => sizes.message_bytes_ready / Math.max(sizes.messages_ready, 1),
      () => 0,
    );
  }
}
