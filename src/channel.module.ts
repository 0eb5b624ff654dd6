import { Module, type DynamicModule } from '@nestjs/common';
import { AuditController } from './audit/audit.controller';
import { Broker } from './broker/broker';
import { Settings } from './config/settings';
import { Keyring } from './content/keyring';
import { NO_TABLES, type Tables } from './database/data-source';
import { Database } from './database/database';
import { CausesController } from './dead-letters/causes.controller';
import { Collector } from './dead-letters/collector';
import { DeadLettersController } from './dead-letters/dead-letters.controller';
import { DeadLettersModule } from './dead-letters/dead-letters.module';
import { ResolvedReplays } from './dead-letters/resolved-replays';
import { DeadLetterKeeper } from './delivery/dead-lettering';
import { DeliveryModule } from './delivery/delivery.module';
import { ReplayOutcomes } from './delivery/replay-outcomes';
import { CrashWatch } from './handlers/crash-watch';
import { HealthModule } from './health/health.module';
import { JobsController } from './jobs/jobs.controller';
import { JobsModule } from './jobs/jobs.module';
import { ExchangesController } from './queues/exchanges.controller';
import { InfoController } from './queues/info.controller';
import { MessagesController } from './queues/messages.controller';
import { QueuesController } from './queues/queues.controller';
import { QueuesModule } from './queues/queues.module';
import { WaitingController } from './queues/waiting.controller';
import { TargetsModule } from './targets/targets.module';

const API = [
  DeadLettersController,
  CausesController,
  JobsController,
  QueuesController,
  MessagesController,
  WaitingController,
  ExchangesController,
  InfoController,
  AuditController,
];

/** Everything but sales: the servers, the delivery path, dead letters and their API. */
@Module({})
export class ChannelModule {
  static register(
    settings: Settings,
    { api, tables = NO_TABLES }: { api: boolean; tables?: Tables },
  ): DynamicModule {
    return {
      module: ChannelModule,
      global: true,
      imports: [
        DeliveryModule,
        TargetsModule,
        DeadLettersModule,
        JobsModule,
        QueuesModule,
        HealthModule,
      ],
      controllers: api ? API : [],
      providers: [
        { provide: Settings, useValue: settings },
        {
          provide: Broker,
          useFactory: () => new Broker(settings.amqpUrls, settings.managementUrl),
        },
        { provide: Database, useFactory: () => new Database(settings, tables) },
        { provide: Keyring, useValue: new Keyring(settings.encryptionKeys) },
        { provide: ReplayOutcomes, useClass: ResolvedReplays },
        { provide: DeadLetterKeeper, useExisting: Collector },
        CrashWatch,
      ],
      exports: [
        Settings,
        Broker,
        Database,
        Keyring,
        ReplayOutcomes,
        DeadLetterKeeper,
        CrashWatch,
        DeliveryModule,
        HealthModule,
      ],
    };
  }
}
