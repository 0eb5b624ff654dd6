import { formatRoughDuration, SECOND } from '../../common/duration';

/** `?` for a count that cannot be read. */
export function number(count: number | null): string {
  return count === null ? '?' : count.toLocaleString('en');
}

export function ago(time: string): string {
  const seconds = Math.round((Date.now() - Date.parse(time)) / SECOND);
  return `${formatRoughDuration(seconds * SECOND, 1)} ago`;
}

export function fromNow(time: string): string {
  const seconds = Math.round((Date.parse(time) - Date.now()) / SECOND);
  return seconds > 0 ? `in ${formatRoughDuration(seconds * SECOND, 1)}` : 'now';
}

/** To the second, in a form that --since and --until take. */
export function moment(time: string): string {
  return time.replace(/\.\d+Z$/, 'Z');
}

export function queueName(queue: string | null): string {
  return queue ?? '(unknown)';
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
