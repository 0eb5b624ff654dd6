const UNITS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;
export const DURATION = /^\s*(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)?\s*$/;

export const SECOND = UNITS.s;
export const MINUTE = UNITS.m;
export const HOUR = UNITS.h;
export const DAY = UNITS.d;

export function parseDuration(text: string): number | undefined {
  const [, amount, unit = 'ms'] = DURATION.exec(text) ?? [];
  return amount ? Math.round(Number(amount) * UNITS[unit as keyof typeof UNITS]) : undefined;
}

/** For what people type: nobody can tell whether `3600` is seconds or milliseconds. Zero needs no unit. */
export function askForUnit(text: string): string | undefined {
  const [, amount, unit] = DURATION.exec(text) ?? [];
  if (amount === undefined || unit !== undefined || Number(amount) === 0) return undefined;
  return `add a unit, such as ${amount}s for seconds. The units are ms, s, m, h and d`;
}

/** Exactly, as `parseDuration` reads it, in the largest unit that divides it: 135000 is `135s`. */
export function formatDuration(milliseconds: number): string {
  const [unit, size] = Object.entries(UNITS).find(
    ([, size]) => milliseconds >= size && milliseconds % size === 0,
  ) ?? ['ms', 1];
  return `${milliseconds / size}${unit}`;
}

/** For an age or an estimate, in its largest unit and the next, down to seconds: `3h 20m`. */
export function formatRoughDuration(milliseconds: number, maxUnits = 2): string {
  const units = Object.entries(UNITS).filter(([, size]) => size >= SECOND && size <= milliseconds);
  const parts = units.slice(0, maxUnits).flatMap(([unit, size], index) => {
    const count = Math.floor((milliseconds % (units[index - 1]?.[1] ?? Infinity)) / size);
    return count > 0 ? `${count}${unit}` : [];
  });
  return parts.join(' ') || '0s';
}
