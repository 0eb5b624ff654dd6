import { randomBytes } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect, type ChannelModel, type ConfirmChannel, type Options } from 'amqplib';
import { Client } from 'pg';
import { stringify } from 'yaml';
import type { LocalPostgres, LocalRabbit } from '../../src/service/local-servers';
import { DataService } from './data-service';
import { eventually } from './eventually';
import { Proxy } from './proxy';
import { scratchFolder } from './scratch';
import { Service } from './service';

export const SALES = 'sales-event-queue';

type Rabbit = Pick<LocalRabbit, 'url' | 'managementUrl' | 'user' | 'password'>;
type Postgres = Pick<LocalPostgres, 'url'>;

export function sale(itemName: string, price: unknown = '1.00') {
  return JSON.stringify({ sale: { itemName, price } });
}

export function range(count: number) {
  return Array.from({ length: count }, (_, index) => index);
}

/** A vhost and a database of its own, and all that a test starts on them. */
export class Stage {
  readonly name = `test_${randomBytes(6).toString('hex')}`;
  readonly dir = scratchFolder();
  readonly amqpUrl: string;
  readonly databaseUrl: string;
  private readonly cleanUps: (() => unknown)[] = [];
  private connection: Promise<ChannelModel> | undefined;
  private publishing: Promise<ConfirmChannel> | undefined;

  private constructor(
    private readonly rabbit: Rabbit,
    private readonly postgres: Postgres,
  ) {
    this.amqpUrl = new URL(`/${this.name}`, rabbit.url).href;
    this.databaseUrl = new URL(`/${this.name}`, postgres.url).href;
  }

  /** On the shared servers, unless the test brings one that it means to stop. */
  static async create(servers: { rabbit?: Rabbit; postgres?: Postgres } = {}) {
    const { rabbit, postgres } = { ...JSON.parse(process.env.TEST_SERVERS!), ...servers };
    const stage = new Stage(rabbit, postgres);
    await Promise.all([
      stage.manage('PUT', `vhosts/${stage.name}`),
      stage.adminSql(`CREATE DATABASE ${stage.name}`),
    ]);
    await stage.permit(rabbit.user, { configure: '.*', write: '.*', read: '.*' });
    return stage;
  }

  async close() {
    for (const cleanUp of this.cleanUps.splice(0).reverse()) await cleanUp();
    await (await this.connection?.catch(() => undefined))?.close().catch(() => undefined);
    await this.manage('DELETE', `vhosts/${this.name}`).catch(() => undefined);
    rmSync(this.dir, { recursive: true, force: true });
  }

  onClose(cleanUp: () => unknown) {
    this.cleanUps.push(cleanUp);
  }

  get env() {
    return { AMQP_URL: this.amqpUrl, DATABASE_URL: this.databaseUrl };
  }

  /** Without a login, so the service takes that of `AMQP_URL`. */
  get managementUrl() {
    return this.rabbit.managementUrl;
  }

  /** Writes `dlc.yaml` and starts a process, without waiting for it. */
  launch(config: object = {}, env: NodeJS.ProcessEnv = {}, args?: string[]) {
    writeFileSync(join(this.dir, 'dlc.yaml'), stringify(config));
    const service = new Service(this.dir, { ...this.env, ...env }, args);
    this.onClose(() => service.stop('SIGKILL'));
    return service;
  }

  /** Starts the service and waits until it is healthy. */
  async start(config?: object, env?: NodeJS.ProcessEnv) {
    const service = await this.launch(config, env).listening();
    await service.healthBecomes(200);
    return service;
  }

  async dataService(port?: number) {
    const server = await DataService.start(port);
    this.onClose(() => server.close());
    return server;
  }

  async proxy(url: string) {
    const proxy = await Proxy.to(url);
    this.onClose(() => proxy.close());
    return proxy;
  }

  async channel() {
    this.connection ??= connect(this.amqpUrl, { noDelay: true }).then((connection) =>
      connection.on('error', () => undefined).on('close', () => (this.connection = undefined)),
    );
    return (await (await this.connection).createConfirmChannel()).on('error', () => undefined);
  }

  async publish(body: string | Buffer, options: Options.Publish = {}, queue = SALES) {
    this.publishing ??= this.channel().then((channel) =>
      channel.on('close', () => (this.publishing = undefined)),
    );
    const channel = await this.publishing;
    await new Promise((resolve, reject) => {
      channel.sendToQueue(
        queue,
        Buffer.from(body),
        { persistent: true, ...options },
        (error: Error | null) => (error ? reject(error) : resolve(null)),
      );
    });
  }

  /** Sales named `PREFIX-0` and so on, each with its name as its id. */
  async publishSales(count: number, prefix = 'sale', queue = SALES) {
    const ids = range(count).map((index) => `${prefix}-${index}`);
    await Promise.all(ids.map((messageId) => this.publish(sale(messageId), { messageId }, queue)));
    return ids;
  }

  async inspect(queue: string) {
    const channel = await this.channel();
    const counts = await channel.checkQueue(queue);
    await channel.close();
    return counts;
  }

  async ready(queue: string) {
    return (await this.inspect(queue)).messageCount;
  }

  /** A quorum queue that is slow to answer is counted as empty, so one look proves nothing. */
  readyBecomes(queue: string, count: number) {
    return eventually(async () => expect(await this.ready(queue)).toBe(count));
  }

  /** A slow start listens before it has declared its queues, and what is published then is lost. */
  consumersBecome(queue: string, count: number) {
    return eventually(async () => expect((await this.inspect(queue)).consumerCount).toBe(count));
  }

  /** Waits for a message, and takes it. */
  async take(queue: string) {
    const channel = await this.channel();
    const message = await eventually(
      async () =>
        (await channel.get(queue, { noAck: true })) ||
        Promise.reject(new Error(`${queue} is empty`)),
    );
    await channel.close();
    return message;
  }

  /** Brings the locks, delays and deadlines of a queue's parked messages this many hours nearer. */
  passHours(queue: string, hours: number) {
    return this.sql(
      `UPDATE dlc.parked
       SET due_at = due_at - $2::int * interval '1 hour',
           not_before = not_before - $2 * interval '1 hour',
           expires_at = expires_at - $2 * interval '1 hour',
           envelope = jsonb_set(envelope::jsonb, '{journey}', (
             SELECT jsonb_object_agg(key, CASE WHEN key IN ('notBefore', 'expiresAt')
               THEN to_jsonb(value::bigint - $2 * 3600000::bigint) ELSE value END)
             FROM jsonb_each(envelope::jsonb->'journey')))
       WHERE queue = $1`,
      [queue, hours],
    );
  }

  /** Runs `request` until it waits for the rows that `locking` has locked, and then `meanwhile`. */
  async interrupt<Value>(
    locking: string,
    request: () => Promise<Value>,
    meanwhile: () => Promise<unknown>,
  ) {
    const client = new Client(this.databaseUrl);
    await client.connect();
    let answer: Promise<Value>;
    try {
      await client.query(`BEGIN; ${locking}`);
      answer = request();
      await eventually(async () => {
        const waiting = await client.query(
          'SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))',
        );
        expect(waiting.rows).not.toEqual([]);
      });
      await meanwhile();
      await client.query('COMMIT');
    } finally {
      await client.end();
    }
    return answer;
  }

  sql(text: string, parameters?: unknown[]) {
    return query(this.databaseUrl, text, parameters);
  }

  adminSql(text: string) {
    return query(this.postgres.url, text);
  }

  /** Waits until exactly this many sales have a name like the pattern. */
  rows(count: number, like = '%') {
    return eventually(async () => {
      const rows = await this.sql(
        'SELECT itemName, price FROM sales WHERE itemName LIKE $1 ORDER BY id',
        [like],
      );
      expect(rows.length).toBe(count);
      return rows;
    });
  }

  /** After every failure, a good message must get through with no restart. */
  async expectNextSaleStored() {
    const [id] = await this.publishSales(1, `next-${randomBytes(4).toString('hex')}`);
    await this.rows(1, id);
  }

  /** A broker account with only the given rights, as a URL. */
  async account(rights: { configure: string; write: string; read: string }) {
    const user = `${this.name}_${randomBytes(2).toString('hex')}`;
    await this.manage('PUT', `users/${user}`, { password: 'limited', tags: '' });
    await this.permit(user, rights);
    return Object.assign(new URL(this.amqpUrl), { username: user, password: 'limited' }).href;
  }

  permit(user: string, rights: object) {
    return this.manage('PUT', `permissions/${this.name}/${user}`, rights);
  }

  /** Sets a policy on the queues of this vhost whose names match. */
  policy(definition: object, pattern = '.*') {
    const name = `policy-${Buffer.from(pattern).toString('hex')}`;
    return this.manage('PUT', `policies/${this.name}/${name}`, {
      pattern,
      definition,
      'apply-to': 'queues',
    });
  }

  async manage(method: string, path: string, body: object = {}) {
    const { managementUrl, user, password } = this.rabbit;
    const answer = await fetch(`${managementUrl}/api/${path}`, {
      method,
      headers: {
        authorization: `Basic ${btoa(`${user}:${password}`)}`,
        'content-type': 'application/json',
      },
      body: method === 'PUT' || method === 'POST' ? JSON.stringify(body) : undefined,
    });
    const text = await answer.text();
    if (!answer.ok) throw new Error(`${method} ${path}: ${answer.status} ${text}`);
    return text ? JSON.parse(text) : undefined;
  }
}

async function query(url: string, text: string, parameters?: unknown[]): Promise<any[]> {
  const client = new Client(url);
  await client.connect();
  try {
    return (await client.query(text, parameters)).rows;
  } finally {
    await client.end();
  }
}
