import { Module } from '@nestjs/common';
import { DiscoveryModule } from '@nestjs/core';
import { ActivityLog } from './activity-log';
import { Consumers } from './consumers';
import { Handlers } from './handlers';
import { QueueRecords } from './queue-records';

@Module({
  imports: [DiscoveryModule],
  providers: [Handlers, QueueRecords, Consumers, ActivityLog],
  exports: [Consumers, QueueRecords],
})
export class DeliveryModule {}
