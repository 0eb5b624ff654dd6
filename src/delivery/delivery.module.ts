import { Module } from '@nestjs/common';
import { DiscoveryModule } from '@nestjs/core';
import { GroupActivity } from '../parked/activity';
import { Tallies } from '../stats/tallies';
import { ActivityLog } from './activity-log';
import { Catalogue } from './catalogue';
import { Consumers } from './consumers';
import { DeadLettering } from './dead-lettering';
import { Handlers } from './handlers';
import { QueueRecords } from './queue-records';
import { Sender } from './sender';

const SHARED = [Catalogue, Consumers, DeadLettering, GroupActivity, QueueRecords, Sender, Tallies];

@Module({
  imports: [DiscoveryModule],
  providers: [...SHARED, Handlers, ActivityLog],
  exports: SHARED,
})
export class DeliveryModule {}
