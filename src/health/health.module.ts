import { Module } from '@nestjs/common';
import { TerminusModule } from '@nestjs/terminus';
import { DeadLettersModule } from '../dead-letters/dead-letters.module';
import { DeliveryModule } from '../delivery/delivery.module';
import { ChannelHealth } from './channel-health';
import { Depths } from './depths';

@Module({
  // Outages are logged where they are met, once, and not on every probe.
  imports: [TerminusModule.forRoot({ logger: false }), DeliveryModule, DeadLettersModule],
  providers: [ChannelHealth, Depths],
  exports: [ChannelHealth, Depths, TerminusModule],
})
export class HealthModule {}
