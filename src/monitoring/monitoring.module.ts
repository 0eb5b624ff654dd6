import { Module } from '@nestjs/common';
import { HealthIndicatorService } from '@nestjs/terminus';
import { DeadLettersModule } from '../dead-letters/dead-letters.module';
import { DeliveryModule } from '../delivery/delivery.module';
import { ActivityLog } from './activity-log';
import { ChannelHealth } from './channel-health';
import { Depths } from './depths';
import { RiskWatch } from './risk-watch';

@Module({
  imports: [DeliveryModule, DeadLettersModule],
  providers: [ActivityLog, HealthIndicatorService, ChannelHealth, Depths, RiskWatch],
  exports: [ChannelHealth, Depths],
})
export class MonitoringModule {}
