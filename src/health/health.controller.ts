import { Get, Header, Res, ServiceUnavailableException } from '@nestjs/common';
import { HealthCheckService } from '@nestjs/terminus';
import type { FastifyReply } from 'fastify';
import { Allow, GuardedController } from '../access/access.guard';
import { ChannelHealth } from './channel-health';

@GuardedController('health')
@Allow('anyone')
export class HealthController {
  constructor(
    private readonly terminus: HealthCheckService,
    private readonly channel: ChannelHealth,
  ) {}

  @Get()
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
  live(): { status: 'ok' } {
    return { status: 'ok' };
  }
}
