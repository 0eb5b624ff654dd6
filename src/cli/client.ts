import { request, type Dispatcher } from 'undici';

/** What the process exits with. Scripts may rely on these. */
export const EXIT = { ok: 0, failed: 1, usage: 2, unreachable: 3 } as const;

export class CliError extends Error {
  constructor(
    message: string,
    readonly exitCode: number = EXIT.failed,
  ) {
    super(message);
  }
}

type Query = Record<string, string | number | undefined>;

/** The REST API of a running service. */
export class Client {
  private readonly url: string;
  private readonly token: string | undefined;

  constructor(env: NodeJS.ProcessEnv) {
    const url = env.DLC_URL?.trim() || 'http://127.0.0.1:8081';
    this.url = (url.includes('://') ? url : `http://${url}`).replace(/\/+$/, '');
    this.token = env.DLC_TOKEN?.trim() || undefined;
  }

  async get<Answer>(path: string, query: Query = {}): Promise<Answer> {
    return (await (await this.open('GET', path, query)).body.json()) as Answer;
  }

  async post<Answer>(path: string, body: object = {}): Promise<Answer> {
    return (await (await this.open('POST', path, {}, body)).body.json()) as Answer;
  }

  async open(
    method: 'GET' | 'POST',
    path: string,
    query: Query,
    body?: object,
  ): Promise<Dispatcher.ResponseData> {
    const answer = await request(this.url + path, {
      method,
      query: Object.fromEntries(Object.entries(query).filter(([, value]) => value !== undefined)),
      body: body && JSON.stringify(body),
      headers: {
        'content-type': body && 'application/json',
        authorization: this.token && `Bearer ${this.token}`,
      },
    }).catch((error: unknown) => {
      const { message, code } = error as NodeJS.ErrnoException;
      const advice = 'Is it running, and is DLC_URL right?';
      throw new CliError(
        `Cannot reach the service at ${this.url}: ${message || String(code)}. ${advice}`,
        EXIT.unreachable,
      );
    });
    if (answer.statusCode < 300) return answer;

    const problem = (await answer.body.json().catch(() => ({}))) as { detail?: string };
    const advice = answer.statusCode === 401 ? '. Set DLC_TOKEN' : '';
    throw new CliError(`${problem.detail ?? `The service answered ${answer.statusCode}`}${advice}`);
  }
}
