import { Module } from '@nestjs/common';
import { DiscoveryModule } from '@nestjs/core';
import { ActivityLog } from './activity-log';
import { Consumers } from './consumers';
import { Handlers } from './handlers';

@Module({
  imports: [DiscoveryModule],
  providers: [Handlers, Consumers, ActivityLog],
  exports: [Consumers],
})
export class DeliveryModule {}
