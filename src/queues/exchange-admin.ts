import { ConflictException, Injectable, NotFoundException } from '@nestjs/common';
import { Broker } from '../broker/broker';
import { SECOND } from '../config/duration';
import type { ExchangeSettings } from '../config/queue-settings';
import { quote } from '../content/content-error';
import { Chore } from '../database/chore';
import { Database, type Sql } from '../database/database';
import { Catalogue, type ExchangePlan } from '../delivery/catalogue';
import { Changes, checkNewName, refuseIfFixed } from './changes';

/** Each exchange is a real fanout exchange too, for AMQP publishers. This keeps it and its bindings. */
@Injectable()
export class ExchangeAdmin extends Chore {
  private hasRecordedConfig = false;

  constructor(
    database: Database,
    private readonly changes: Changes,
    private readonly catalogue: Catalogue,
    private readonly broker: Broker,
  ) {
    super('Declaring exchanges', 5 * SECOND, database);
  }

  async require(name: string): Promise<ExchangePlan> {
    // A stale list of bindings would leave a queue without its copy.
    if (this.find(name)?.madeIn !== 'config') await this.catalogue.records.read();
    const exchange = this.find(name);
    if (!exchange) throw new NotFoundException(`This service has no exchange named ${quote(name)}`);
    return exchange;
  }

  async put(name: string, settings: ExchangeSettings, who: string): Promise<void> {
    refuseIfFixed(this.find(name));
    checkNewName(name);
    await this.changes.make(
      { who, action: 'exchange.put', subject: name, details: settings },
      ({ exchanges }) => exchanges.set(name, settings),
      async (sql) => {
        // Deleting it later would cut off whoever relies on it.
        if (!this.recordOf(name) && (await this.broker.topology.hasExchange(name))) {
          throw new ConflictException(
            `The broker has an exchange "${name}" that this service did not make`,
          );
        }
        await this.record(sql, { name, ...settings, madeIn: 'api' });
      },
    );
  }

  async delete(exchange: ExchangePlan, who: string): Promise<void> {
    refuseIfFixed(exchange);
    const { name } = exchange;
    await this.changes.make(
      { who, action: 'exchange.delete', subject: name },
      ({ exchanges }) => exchanges.delete(name),
      async (sql) => {
        await sql.query('DELETE FROM dlc.exchanges WHERE name = $1', [name]);
        await this.broker.topology.run((channel) => channel.deleteExchange(name));
      },
    );
  }

  protected async step(): Promise<number> {
    if (this.broker.problem) return SECOND / 4;
    if (this.catalogue.exchanges.length === 0) return SECOND;
    await this.database.transaction(async (sql) => {
      await this.changes.lock(sql);
      for (const exchange of this.catalogue.exchanges) {
        if (exchange.madeIn === 'config' && !this.hasRecordedConfig)
          await this.record(sql, exchange);
        else await this.declare(exchange);
      }
    });
    this.hasRecordedConfig = true;
    return Infinity;
  }

  private async record(sql: Sql, exchange: ExchangePlan): Promise<void> {
    const { name, queues, madeIn } = exchange;
    await this.declare(exchange);
    for (const queue of this.recordOf(name)?.queues ?? []) {
      if (!queues.includes(queue))
        await this.broker.topology.run((channel) => channel.unbindQueue(queue, name, ''));
    }
    await sql.query(
      'INSERT INTO dlc.exchanges VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET queues = $2, from_config = $3',
      [name, queues, madeIn === 'config'],
    );
  }

  private async declare({ name, queues }: ExchangePlan): Promise<void> {
    await this.broker.topology.ensureExchange(name, 'fanout');
    for (const plan of queues.flatMap((queue) => this.catalogue.get(queue) ?? [])) {
      await this.broker.topology.ensureQueue(plan.declaration);
      await this.broker.topology.run((channel) => channel.bindQueue(plan.name, name, ''));
    }
  }

  private find(name: string): ExchangePlan | undefined {
    return this.catalogue.exchanges.find((exchange) => exchange.name === name);
  }

  private recordOf(name: string): { queues: string[] } | undefined {
    return this.catalogue.records.exchanges.find((exchange) => exchange.name === name);
  }
}
