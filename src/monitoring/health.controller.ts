import { Get, Header, Res, ServiceUnavailableException } from '@nestjs/common';
import { HealthCheckService } from '@nestjs/terminus';
import type { FastifyReply } from 'fastify';
import { Allow, GuardedController } from '../platform/access/access.guard';
import { Operation } from '../platform/http/describe';
import { ChannelHealth } from './channel-health';

@GuardedController('health')
@Allow('anyone')
export class HealthController {
  constructor(
    private readonly terminus: HealthCheckService,
    private readonly channel: ChannelHealth,
  ) {}

  @Get()
  @Operation(
    'The broker, the database and each queue. 503, with the same report, if one is missing',
  )
  @Header('Cache-Control', 'no-store')
  async check(@Res({ passthrough: true }) reply: FastifyReply): Promise<unknown> {
    try {
      return await this.terminus.check(this.channel.checks);
    } catch (error) {
      if (!(error instanceof ServiceUnavailableException)) throw error;
      // The report is wanted most when it is bad, so it must not become a problem document.
      reply.status(error.getStatus());
      return error.getResponse();
    }
  }

  /** Restarting the process mends no outage, so this asks no server. */
  @Get('live')
  @Operation('Whether the process is running')
  live(): { status: 'ok' } {
    return { status: 'ok' };
  }
}
