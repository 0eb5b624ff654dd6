const TOKEN_KEY = 'dlc.token';
const READ_TIMEOUT = 20_000;

export class ApiError extends Error {
  /** `status` is 0 if the service did not answer. */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Kept for this tab only, and never in a cookie, so no other site can have it sent along. */
export function keepToken(token: string | null): void {
  if (token === null) sessionStorage.removeItem(TOKEN_KEY);
  else sessionStorage.setItem(TOKEN_KEY, token);
}

export function isRefusedToken(error: unknown): boolean {
  return error instanceof ApiError && error.status === 401;
}

async function request(
  method: string,
  path: string,
  body?: object,
  signal?: AbortSignal,
): Promise<Response> {
  const token = sessionStorage.getItem(TOKEN_KEY);
  const response = await fetch(path, {
    method,
    cache: 'no-store',
    body: body && JSON.stringify(body),
    headers: {
      ...(token && { Authorization: `Bearer ${token}` }),
      ...(body && { 'Content-Type': 'application/json' }),
    },
    signal,
  }).catch(() => {
    throw new ApiError(0, 'The service does not answer');
  });
  // The health report is wanted most when it comes with a 503.
  const isReport =
    path === '/health' && response.headers.get('Content-Type')?.startsWith('application/json');
  if (response.ok || isReport) return response;
  const problem = (await response.json().catch(() => ({}))) as { detail?: string };
  throw new ApiError(response.status, problem.detail ?? `The service answered ${response.status}`);
}

export async function call<Answer>(method: string, path: string, body?: object): Promise<Answer> {
  // A frozen service must not pass for a quiet one.
  const signal = method === 'GET' ? AbortSignal.timeout(READ_TIMEOUT) : undefined;
  return (await request(method, path, body, signal)).json() as Promise<Answer>;
}

/** It may take as long as it needs. */
export async function download(path: string): Promise<Blob> {
  return (await request('GET', path)).blob();
}
