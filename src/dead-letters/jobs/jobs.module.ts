import { Module } from '@nestjs/common';
import { DeliveryModule } from '../../delivery/delivery.module';
import { DeadLettersModule } from '../dead-letters.module';
import { Destinations } from './destinations';
import { DryRunner } from './dry-run';
import { JobRunner } from './job-runner';
import { LengthLimits } from './length-limits';
import { JobBatches } from './job-batches';

@Module({
  imports: [DeliveryModule, DeadLettersModule],
  providers: [Destinations, LengthLimits, JobBatches, JobRunner, DryRunner],
  exports: [JobRunner, DryRunner],
})
export class JobsModule {}
