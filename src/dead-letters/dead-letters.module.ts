import { Module } from '@nestjs/common';
import { DeliveryModule } from '../delivery/delivery.module';
import { Collector } from './collector';
import { DeadLetterStore } from './dead-letter-store';
import { Replayer } from './replayer';

@Module({
  imports: [DeliveryModule],
  providers: [Collector, DeadLetterStore, Replayer],
  exports: [DeadLetterStore, Replayer],
})
export class DeadLettersModule {}
