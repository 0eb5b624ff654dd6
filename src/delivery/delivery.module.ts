import { Module } from '@nestjs/common';
import { DiscoveryModule } from '@nestjs/core';
import { Catalogue } from '../catalogue/catalogue';
import { QueueRecords } from '../catalogue/queue-records';
import { Sender } from '../catalogue/sender';
import { GroupActivity } from '../parked/activity';
import { Tallies } from '../platform/stats/tallies';
import { Consumers } from './consumers';
import { DeadLettering } from './dead-lettering';
import { Handlers } from './nest/handlers';

const SHARED = [Catalogue, Consumers, DeadLettering, GroupActivity, QueueRecords, Sender, Tallies];

@Module({
  imports: [DiscoveryModule],
  providers: [...SHARED, Handlers],
  exports: SHARED,
})
export class DeliveryModule {}
