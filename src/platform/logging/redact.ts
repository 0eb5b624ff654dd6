import { sqlStateOf } from '../../policy/classify';

/** An unexpected error's type and place, without its text, which may quote a payload. */
export function redact(error: unknown): string {
  if (!(error instanceof Error)) return `a thrown ${typeof error}`;
  const sqlState = sqlStateOf(error);
  if (sqlState) return `SQLSTATE ${sqlState}`;
  const stack = error.stack ?? '';
  const frames = stack.slice(stack.indexOf(error.message) + error.message.length);
  return [error.name, ...(frames.match(/at .+:\d+:\d+\)?$/gm) ?? []).slice(0, 5)].join(' ');
}
