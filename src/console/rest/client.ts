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

export function isUnanswered(error: unknown): boolean {
  return error instanceof ApiError && error.status === 0;
}

/** Whether the same request may well succeed later, as the service or a server of its is away. */
export function isPassing(error: unknown): boolean {
  return isUnanswered(error) || (error instanceof ApiError && error.status >= 500);
}

function noAnswer(): never {
  throw new ApiError(0, 'The service does not answer');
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
  }).catch(noAnswer);
  if (response.ok) return response;
  const problem = (await response.json().catch(() => ({}))) as { detail?: string };
  // The service explains its errors. One with no detail is a proxy's, or comes during a shutdown.
  if (problem.detail === undefined && response.status >= 500) noAnswer();
  throw new ApiError(response.status, problem.detail ?? `The service answered ${response.status}`);
}

export async function call<Answer>(method: string, path: string, body?: object): Promise<Answer> {
  // A frozen service must not pass for a quiet one.
  const signal = method === 'GET' ? AbortSignal.timeout(READ_TIMEOUT) : undefined;
  return (await request(method, path, body, signal)).json().catch(noAnswer) as Promise<Answer>;
}

/** It may take as long as it needs. */
export async function download(path: string): Promise<Blob> {
  return (await request('GET', path)).blob().catch(noAnswer);
}
