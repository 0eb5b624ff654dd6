import { Delete, Get, NotFoundException, Param, Post } from '@nestjs/common';
import { Catalogue } from '../../catalogue/catalogue';
import { MessageView } from '../../dead-letters/message-view';
import { ConsumerSupervisor } from '../../delivery/consumer-supervisor';
import { cancelDelayed, listDelayed } from '../../parked/delayed';
import { Allow, GuardedController, Who } from '../../platform/access/access.guard';
import type { Caller } from '../../platform/access/callers';
import { audit } from '../../platform/audit/audit';
import { Database } from '../../platform/database/database';
import { Operation } from '../../platform/http/describe';
import { found } from '../../platform/http/found';
import { ValidBody, ValidQuery } from '../../platform/http/input';
import {
  pageQuerySchema,
  pageSchema,
  wholePage,
  type Page,
  type PageQuery,
} from '../../platform/http/page';
import {
  delayedSchema,
  giveUpRequestSchema,
  heldSchema,
  removedSchema,
  waitingGroupSchema,
  type Delayed,
  type GiveUpRequest,
  type HeldMessage,
  type Removed,
  type WaitingGroup,
} from '../api';
import { WaitingGroups } from '../fifo/waiting-groups';

/** The messages of a queue that are not moving, and why. */
@GuardedController('api/queues/:name')
export class WaitingController {
  constructor(
    private readonly catalogue: Catalogue,
    private readonly consumers: ConsumerSupervisor,
    private readonly groups: WaitingGroups,
    private readonly database: Database,
    private readonly view: MessageView,
  ) {}

  @Get('delayed')
  @Allow('viewer')
  @Operation('List delayed messages', pageSchema(delayedSchema))
  async delayed(
    @Param('name') name: string,
    @ValidQuery(pageQuerySchema) query: PageQuery,
  ): Promise<Page<Delayed>> {
    await this.catalogue.require(name);
    return listDelayed(this.database, name, query);
  }

  @Delete('delayed/:id')
  @Operation('Cancel a delayed message', removedSchema)
  async cancel(
    @Param('name') name: string,
    @Param('id') id: string,
    @Who() { name: who }: Caller,
  ): Promise<Removed> {
    await this.catalogue.require(name);
    await this.database.transaction(async (sql) => {
      const messageId = await found('delayed message', id, () => cancelDelayed(sql, name, id));
      await audit(sql, { who, action: 'delayed.cancel', subject: name, details: { messageId } });
    });
    return { removed: 1 };
  }

  @Get('groups')
  @Allow('viewer')
  @Operation('List the FIFO groups that wait behind a dead letter', pageSchema(waitingGroupSchema))
  async waitingGroups(
    @Param('name') name: string,
    @ValidQuery(pageQuerySchema) query: PageQuery,
  ): Promise<Page<WaitingGroup>> {
    await this.catalogue.require(name);
    return this.groups.list(name, query);
  }

  @Get('held')
  @Allow('viewer')
  @Operation('List the messages that this instance holds', pageSchema(heldSchema))
  async held(@Param('name') name: string): Promise<Page<HeldMessage>> {
    await this.catalogue.require(name);
    const held = this.consumers.of(name)?.held ?? [];
    return wholePage(
      held.map(({ id, receivedAt, heldFor }) => ({
        messageId: id,
        receivedAt: new Date(receivedAt).toISOString(),
        error: this.view.error(heldFor?.error ?? ''),
      })),
    );
  }

  @Post('held/dead-letter')
  @Operation('Give up on a held message', giveUpRequestSchema, 202)
  async giveUp(
    @Param('name') name: string,
    @ValidBody(giveUpRequestSchema) { messageId }: GiveUpRequest,
    @Who() { name: who }: Caller,
  ): Promise<GiveUpRequest> {
    await this.catalogue.require(name);
    await this.database.transaction(async (sql) => {
      await audit(sql, { who, action: 'queue.give-up', subject: name, details: { messageId } });
      if (!(await this.consumers.of(name)?.giveUpOn(messageId, who)))
        throw new NotFoundException('This instance holds no message with that id');
    });
    return { messageId };
  }
}
