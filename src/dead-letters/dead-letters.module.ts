import { Module } from '@nestjs/common';
import { DeliveryModule } from '../delivery/delivery.module';
import { Causes } from './causes';
import { Collector } from './collector';
import { DeadLetterStore } from './dead-letter-store';
import { KeyRotation } from './key-rotation';
import { PurgedReplays } from './purged-replays';
import { Replayer } from './replayer';
import { Retention } from './retention';

@Module({
  imports: [DeliveryModule],
  providers: [Collector, DeadLetterStore, Causes, Replayer, PurgedReplays, Retention, KeyRotation],
  exports: [Collector, DeadLetterStore, Causes, Replayer, PurgedReplays],
})
export class DeadLettersModule {}
