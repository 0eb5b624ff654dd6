import type { OnApplicationShutdown, OnModuleInit } from '@nestjs/common';
import { within } from '../concurrency/time';
import { SECOND } from '../config/duration';
import { TargetDownError } from '../policy/errors';
import { ChannelPool } from './channel-pool';
import { Connection } from './connection';
import { Publisher } from './publisher';
import { Topology } from './topology';

/**
 * RabbitMQ, over several connections. During an alarm the broker stops reading from any connection
 * that publishes, so acks and health checks each need one that does not.
 */
export class Broker implements OnModuleInit, OnApplicationShutdown {
  readonly consuming: Connection;
  /** For REST receivers, whose long polls take a channel each. */
  readonly receiving: ChannelPool;
  readonly publisher: Publisher;
  readonly topology: Topology;
  private readonly connections: Connection[];
  private firstTry: Promise<unknown> = Promise.resolve();

  constructor(urls: string[]) {
    const publishing = new Connection(urls, 'publishing');
    const declaring = new Connection(urls, 'declaring');
    this.consuming = new Connection(urls, 'consuming');
    const receiving = new Connection(urls, 'receiving');
    this.receiving = new ChannelPool(receiving);
    this.publisher = new Publisher(publishing);
    this.topology = new Topology(declaring);
    this.connections = [this.consuming, publishing, declaring, receiving];
  }

  get problem(): string | undefined {
    return this.connections.find(({ problem }) => problem)?.problem;
  }

  get downSince(): string | undefined {
    return this.connections.find(({ problem }) => problem)?.downSince;
  }

  get alarm(): string | undefined {
    return this.connections.find(({ blockedBy }) => blockedBy)?.blockedBy;
  }

  /** For a caller that would rather hear "not now" than start something that has to wait. */
  assertPublishable(): void {
    const problem = this.problem ?? this.alarm;
    if (problem !== undefined) throw new TargetDownError(`RabbitMQ: ${problem}`);
  }

  onModuleInit(): void {
    this.firstTry = Promise.all(this.connections.map((connection) => connection.start()));
  }

  /** Waits briefly for the first try, so that a healthy start reports no trouble. */
  async settle(): Promise<void> {
    await within(3 * SECOND, this.firstTry).catch(() => undefined);
  }

  async onApplicationShutdown(): Promise<void> {
    await Promise.all(this.connections.map((connection) => connection.stop()));
  }
}
