import { Module, type DynamicModule } from '@nestjs/common';
import { APP_FILTER, NestFactory } from '@nestjs/core';
import type { MicroserviceOptions } from '@nestjs/microservices';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { ChannelModule } from './channel.module';
import type { Settings } from './config/settings';
import { HealthController } from './health/health.controller';
import { ProblemFilter } from './http/problem';
import { createHttpAdapter } from './http/server';
import { SalesRpcServer } from './sales/sales-rpc.server';
import { SALES_TABLES, SalesModule } from './sales/sales.module';

@Module({})
export class AppModule {
  static register(settings: Settings): DynamicModule {
    const { sales } = settings.config;
    const tables = sales ? SALES_TABLES : { entities: [], migrations: [] };
    return {
      module: AppModule,
      imports: [ChannelModule.register(settings, tables), ...(sales ? [SalesModule] : [])],
      controllers: [HealthController],
      providers: [{ provide: APP_FILTER, useClass: ProblemFilter }],
    };
  }
}

/** The service, ready to listen. */
export async function createApp(settings: Settings): Promise<NestFastifyApplication> {
  const app = await NestFactory.create<NestFastifyApplication>(
    AppModule.register(settings),
    createHttpAdapter(),
    {
      bodyParser: false,
      abortOnError: false,
    },
  );
  if (settings.config.sales) {
    app.connectMicroservice<MicroserviceOptions>({ strategy: app.get(SalesRpcServer) });
    await app.startAllMicroservices();
  }
  return app;
}
