import { DAY } from '../../common/duration';
import { CLOCK } from '../controls/time';

export type Bound = 'since' | 'until';

const ZONELESS = /^(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d?):(\d\d)(?::(\d\d))?)?$/i;
const ZONED = /^\d{4}-\d\d-\d\dT[\d:.]+Z$/;

/** Year, month from 1 and day, and then as much of the time of day as was written. */
type Parts = number[];

const tidy = (text: string): string =>
  text
    .toLowerCase()
    .replace(/[\s,]+/g, ' ')
    .trim();

/**
 * Reads a date or a time as the screen shows times, in the browser's zone. As `until`, its last unit
 * counts whole. Anything else, such as `15m` or a time with a zone, is left for the service to read.
 */
export function toInstant(written: string, bound: Bound): string {
  const text = written.trim();
  const parts = numbersIn(ZONELESS.exec(text)) ?? partsOfDisplayed(tidy(text));
  if (!parts || !exists(parts)) return text;
  if (bound === 'since') return dateOf(parts).toISOString();
  const next = dateOf(parts.with(-1, (parts.at(-1) ?? 0) + 1));
  return new Date(next.getTime() - 1).toISOString();
}

/** The reverse, for a field. */
export function toLocal(instant: string): string {
  const date = new Date(instant);
  if (!ZONED.test(instant) || Number.isNaN(date.getTime())) return instant;
  const [year, month, day, ...time] = partsOf(date).map((part) => String(part).padStart(2, '0'));
  return `${year}-${month}-${day} ${time.join(':')}`;
}

function numbersIn(match: RegExpExecArray | null): Parts | undefined {
  return match?.slice(1).filter(Boolean).map(Number);
}

/**
 * A displayed time has no year, and words that depend on the browser's language. So each of the last
 * 366 days is formatted with that time of day, to find the one that reads the same.
 */
function partsOfDisplayed(text: string): Parts | undefined {
  const clock = /(\d\d?)[:.](\d\d)(?:[:.](\d\d))?$/.exec(text);
  const time = numbersIn(clock) ?? [];
  const hasOnlyTime = clock?.index === 0;
  for (let back = 0; back <= 366; back++) {
    const noon = new Date().setHours(12) - back * DAY;
    const parts = [...partsOf(new Date(noon)).slice(0, 3), ...time];
    if (hasOnlyTime) return parts;
    const shown = tidy(CLOCK.format(dateOf(parts)));
    if (
      `${shown} `.startsWith(`${text}${time.length === 2 ? '' : ' '}`) &&
      /\d/.test(text) &&
      /\D/.test(text)
    )
      return parts;
  }
  return undefined;
}

function dateOf([year = 0, month = 1, day, hour = 0, minute = 0, second = 0]: Parts): Date {
  return new Date(year, month - 1, day, hour, minute, second);
}

function partsOf(date: Date): Parts {
  return [
    date.getFullYear(),
    date.getMonth() + 1,
    date.getDate(),
    date.getHours(),
    date.getMinutes(),
    date.getSeconds(),
  ];
}

/** `Date` would take 31 February for a day in March. */
function exists(parts: Parts): boolean {
  const read = partsOf(dateOf(parts));
  return parts.every((part, index) => part === read[index]);
}
