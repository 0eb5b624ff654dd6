import { Module, type DynamicModule } from '@nestjs/common';
import { APP_FILTER, NestFactory } from '@nestjs/core';
import type { MicroserviceOptions } from '@nestjs/microservices';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { TerminusModule } from '@nestjs/terminus';
import { Callers } from './access/callers';
import { ChannelModule } from './channel.module';
import type { Config } from './config/schema';
import type { Settings } from './config/settings';
import { ConsoleController } from './console-page/console.controller';
import type { QueueDefaults } from './delivery/queue-plan';
import { HealthController } from './health/health.controller';
import { ProblemFilter } from './http/problem';
import { createHttpAdapter } from './http/server';
import { MetricsController } from './metrics/metrics.controller';
import { OpenApiController } from './openapi/openapi.controller';
import { SalesRpcServer } from './sales/sales-rpc.server';
import { SALES_EVENTS, SALES_REQUESTS } from './sales/sales-queues';
import { SALES_TABLES, SalesModule } from './sales/sales.module';

@Module({})
export class AppModule {
  static register(settings: Settings): DynamicModule {
    const { sales } = settings.config;
    return {
      module: AppModule,
      imports: [
        ChannelModule.register(settings, { api: true, tables: sales ? SALES_TABLES : undefined }),
        // Outages are logged where they are met, once, and not on every probe.
        TerminusModule.forRoot({ logger: false }),
        ...(sales ? [SalesModule] : []),
      ],
      controllers: [HealthController, MetricsController, OpenApiController, ConsoleController],
      providers: [{ provide: APP_FILTER, useClass: ProblemFilter }],
    };
  }
}

/** The queues that have a handler in this service. */
export function builtInQueues({ sales }: Config): QueueDefaults[] {
  return sales ? [SALES_EVENTS, SALES_REQUESTS] : [];
}

/** The service, ready to listen. */
export async function createApp(settings: Settings): Promise<NestFastifyApplication> {
  const callers = new Callers(settings);
  const app = await NestFactory.create<NestFastifyApplication>(
    AppModule.register(settings),
    createHttpAdapter((request) => callers.identify(request)),
    {
      bodyParser: false,
      abortOnError: false,
    },
  );
  app.get(OpenApiController).app = app;
  if (settings.config.sales) {
    app.connectMicroservice<MicroserviceOptions>({ strategy: app.get(SalesRpcServer) });
    await app.startAllMicroservices();
  }
  return app;
}
