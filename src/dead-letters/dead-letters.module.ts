import { Module } from '@nestjs/common';
import { DeliveryModule } from '../delivery/delivery.module';
import { Causes } from './browse/causes';
import { DeadLetterStore } from './browse/dead-letter-store';
import { Collector } from './collect/collector';
import { KeyRotation } from './key-rotation';
import { PurgedReplays } from './replay/purged-replays';
import { Replayer } from './replay/replayer';
import { Retention } from './retention';

@Module({
  imports: [DeliveryModule],
  providers: [Collector, DeadLetterStore, Causes, Replayer, PurgedReplays, Retention, KeyRotation],
  exports: [Collector, DeadLetterStore, Causes, Replayer, PurgedReplays],
})
export class DeadLettersModule {}
