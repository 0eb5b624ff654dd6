// A Nest application with a handler of its own. It needs AMQP_URL and DATABASE_URL.
import { Controller, Get, Injectable, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { HealthCheckService, TerminusModule } from '@nestjs/terminus';
import {
  BadMessageError,
  ChannelHealth,
  ChannelSubscribe,
  DeadLetterChannelModule,
} from 'dead-letter-channel';

@Injectable()
class Orders {
  @ChannelSubscribe({ queue: 'orders', retry: { maxAttempts: 5, initialInterval: '2s' } })
  ship(order: { sku?: string }): void {
    if (!order.sku) throw new BadMessageError('sku is missing');
    console.log(`shipped ${order.sku}`);
  }
}

@Controller('health')
class HealthController {
  constructor(
    private readonly terminus: HealthCheckService,
    private readonly channel: ChannelHealth,
  ) {}

  @Get()
  check(): Promise<unknown> {
    return this.terminus.check(this.channel.checks);
  }
}

@Module({
  imports: [DeadLetterChannelModule.forRoot(), TerminusModule],
  controllers: [HealthController],
  providers: [Orders],
})
class AppModule {}

async function main(): Promise<void> {
  const app = await NestFactory.create(AppModule, new FastifyAdapter());
  // Lets SIGTERM finish the messages in flight.
  app.enableShutdownHooks();
  await app.listen(process.env.PORT ?? 3000, '127.0.0.1');
  console.log(`listening on ${await app.getUrl()}`);
}

void main();
