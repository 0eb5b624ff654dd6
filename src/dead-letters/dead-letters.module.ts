import { Module } from '@nestjs/common';
import { DeliveryModule } from '../delivery/delivery.module';
import { Causes } from './browse/causes';
import { CausesController } from './browse/causes.controller';
import { DeadLetterStore } from './browse/dead-letter-store';
import { DeadLettersController } from './browse/dead-letters.controller';
import { Collector } from './collect/collector';
import { FilterNames } from './filter-names';
import { Destinations } from './jobs/destinations';
import { DryRunner } from './jobs/dry-run';
import { JobBatches } from './jobs/job-batches';
import { JobRunner } from './jobs/job-runner';
import { JobStarter } from './jobs/job-starter';
import { JobsController } from './jobs/jobs.controller';
import { LengthLimits } from './jobs/length-limits';
import { KeyRotation } from './key-rotation';
import { MessageView } from './message-view';
import { PurgedReplays } from './replay/purged-replays';
import { Replayer } from './replay/replayer';
import { Retention } from './retention';

const SHARED = [Collector, MessageView, Causes, Replayer, PurgedReplays, JobRunner, Destinations];

@Module({
  imports: [DeliveryModule],
  providers: [...SHARED, JobBatches, LengthLimits, Retention, KeyRotation],
  exports: SHARED,
})
export class DeadLettersModule {}

@Module({
  imports: [DeadLettersModule],
  providers: [DeadLetterStore, DryRunner, FilterNames, JobStarter],
  controllers: [DeadLettersController, CausesController, JobsController],
})
export class DeadLettersApiModule {}
