import { unescape } from 'node:querystring';
import { Agent, request } from 'undici';
import type { z } from 'zod';
import { SECOND } from '../../../common/duration';
import { vhostOf } from '../../config/server-urls';

const TIMEOUT = 10 * SECOND;
const MAX_ANSWER_BYTES = 64 * 2 ** 20;

/** RabbitMQ's management API, read only. No error of this class quotes the login or an answer. */
export class ManagementApi {
  readonly vhost: string;
  /** Without the login. */
  readonly address: string;
  private readonly authorization: string;
  private readonly dispatcher = new Agent({ maxResponseSize: MAX_ANSWER_BYTES });

  /** The vhost is that of `amqpUrl`, and so is the login if `url` has none. */
  constructor(url: string, amqpUrl: string) {
    const [management, amqp] = [new URL(url), new URL(amqpUrl)];
    const login = [management, amqp].find(({ username, password }) => username || password);
    const pair = login ? `${unescape(login.username)}:${unescape(login.password)}` : 'guest:guest';
    this.authorization = `Basic ${Buffer.from(pair).toString('base64')}`;
    this.address = management.origin + management.pathname.replace(/(\/api)?\/*$/, '');
    this.vhost = vhostOf([amqpUrl]);
  }

  /**
   * Everything of one kind in our vhost. Statistics are left out, since they are seconds old and
   * would bring an old policy with them.
   */
  list<Item extends z.ZodObject>(kind: string, item: Item): Promise<z.output<Item>[]> {
    const columns = Object.keys(item.shape).join(',');
    return this.get([kind, this.vhost], item.array(), { columns, disable_stats: true });
  }

  async get<Value>(
    path: string[],
    schema: z.ZodType<Value>,
    query?: Record<string, unknown>,
  ): Promise<Value> {
    const url = `${this.address}/api/${path.map(encodeURIComponent).join('/')}`;
    const { statusCode, body } = await request(url, {
      query,
      headers: { authorization: this.authorization, accept: 'application/json' },
      dispatcher: this.dispatcher,
      signal: AbortSignal.timeout(TIMEOUT),
    });
    if (statusCode !== 200) {
      await body.dump();
      throw new Error(this.explain(statusCode));
    }
    const text = await body.text();
    try {
      return schema.parse(JSON.parse(text));
    } catch {
      throw new Error("the answer is not that of RabbitMQ's management API");
    }
  }

  close(): Promise<void> {
    return this.dispatcher.destroy();
  }

  private explain(status: number): string {
    if (status === 401 || status === 403)
      return `HTTP ${status}: the password is wrong, or the account lacks the "monitoring" tag or access to the vhost "${this.vhost}"`;
    if (status === 404)
      return `HTTP 404: this is not the management API, or its broker has no vhost "${this.vhost}"`;
    return `HTTP ${status}`;
  }
}
