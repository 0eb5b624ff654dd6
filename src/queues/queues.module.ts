import { Module } from '@nestjs/common';
import { DeadLettersModule } from '../dead-letters/dead-letters.module';
import { ClockWatch } from '../parked/clock-watch';
import { Changes } from './changes';
import { ExchangeAdmin } from './exchange-admin';
import { Locks } from './locks';
import { Parker } from './parker';
import { QueueAdmin } from './queue-admin';
import { QueueRemoval } from './queue-removal';
import { Receiver } from './receiver';
import { StrayWatch } from './stray-watch';
import { Sweeper } from './sweeper';
import { WaitingGroups } from './waiting-groups';
import { WaitingLine } from './waiting-line';

const SHARED = [QueueAdmin, QueueRemoval, ExchangeAdmin, Receiver, Locks, WaitingGroups];

@Module({
  imports: [DeadLettersModule],
  providers: [...SHARED, Changes, ClockWatch, Parker, StrayWatch, Sweeper, WaitingLine],
  exports: SHARED,
})
export class QueuesModule {}
