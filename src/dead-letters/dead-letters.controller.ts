import {
  ConflictException,
  Get,
  Header,
  HttpCode,
  NotFoundException,
  Param,
  Post,
  StreamableFile,
  UnprocessableEntityException,
} from '@nestjs/common';
import { Allow, GuardedController } from '../access/access.guard';
import { Broker } from '../broker/broker';
import { Database } from '../database/database';
import { ValidBody, ValidQuery } from '../http/input';
import {
  deadLetterId,
  listQuerySchema,
  replayRequestSchema,
  type DeadLetter,
  type DeadLetterItem,
  type ListQuery,
  type Page,
  type ReplayRequest,
} from './api';
import { DeadLetterStore } from './dead-letter-store';
import { loadOriginals, type Original } from './originals';
import { markReplays } from './replay-records';
import { Replayer } from './replayer';

@GuardedController('api/dead-letters')
export class DeadLettersController {
  constructor(
    private readonly store: DeadLetterStore,
    private readonly database: Database,
    private readonly broker: Broker,
    private readonly replayer: Replayer,
  ) {}

  @Get()
  @Allow('viewer')
  list(@ValidQuery(listQuerySchema) query: ListQuery): Promise<Page<DeadLetterItem>> {
    return this.store.list(query);
  }

  @Get(':id')
  @Allow('viewer')
  async show(@Param('id') id: string): Promise<DeadLetter> {
    return found(id, () => this.store.find(id));
  }

  /** Never under its own content type, or a browser would run a body that is HTML. */
  @Get(':id/body')
  @Allow('viewer')
  @Header('Content-Security-Policy', 'sandbox')
  async body(@Param('id') id: string): Promise<StreamableFile> {
    const { body } = await this.original(id);
    return new StreamableFile(body, {
      disposition: `attachment; filename="dead-letter-${id}.bin"`,
    });
  }

  @Post(':id/replay')
  @HttpCode(200)
  async replay(
    @Param('id') id: string,
    @ValidBody(replayRequestSchema) request: ReplayRequest,
  ): Promise<DeadLetter> {
    const original = await this.original(id);
    const destination = request.destination ?? original.queue;
    if (destination === null) {
      throw new UnprocessableEntityException(
        'Its origin is unknown, so name a queue as "destination"',
      );
    }
    this.broker.assertPublishable();

    const body = request.body === undefined ? undefined : Buffer.from(request.body);
    const marked = await markReplays(this.database, [
      { original, number: original.replays + 1, destination, body },
    ]);
    if (marked.length === 0) {
      const status = original.status === 'open' ? 'being replayed' : original.status;
      throw new ConflictException(
        `Only an open dead letter can be replayed, and this one is ${status}`,
      );
    }
    const [refusal] = await this.replayer.send(marked);
    if (refusal) throw new ConflictException(refusal.why);
    return this.show(id);
  }

  private original(id: string): Promise<Original> {
    return found(id, async () => (await loadOriginals(this.database, [id]))[0]);
  }
}

async function found<Value>(id: string, load: () => Promise<Value | undefined>): Promise<Value> {
  const value = deadLetterId.safeParse(id).success ? await load() : undefined;
  if (value === undefined) throw new NotFoundException('There is no such dead letter');
  return value;
}
