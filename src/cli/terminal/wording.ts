const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
  ['s', 1],
] as const;

/** `?` for a count that cannot be read. */
export function number(count: number | null): string {
  return count === null ? '?' : String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function counted(count: number, noun = 'dead letter'): string {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** In its largest units: 3725 seconds is `1h 2m`. */
export function duration(seconds: number, units = 2): string {
  const parts: string[] = [];
  let rest = Math.max(Math.round(seconds), 0);
  for (const [unit, size] of UNITS) {
    if (rest >= size || parts.length > 0) parts.push(`${Math.floor(rest / size)}${unit}`);
    rest %= size;
  }
  return parts.slice(0, units).join(' ') || '0s';
}

/** A setting in milliseconds, exactly and as an option takes it: 135000 is `135s`. */
export function span(milliseconds: number): string {
  const [unit, size] =
    UNITS.find(([, size]) => milliseconds > 0 && milliseconds % (size * 1000) === 0) ?? [];
  return size ? `${milliseconds / size / 1000}${unit}` : `${milliseconds}ms`;
}

export function ago(time: string): string {
  return `${duration((Date.now() - Date.parse(time)) / 1000, 1)} ago`;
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
