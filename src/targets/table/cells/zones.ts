import { LRUCache } from 'lru-cache';
import { DAY } from '../../../common/duration';

/** Making one takes far longer than storing a row. */
const formats = new LRUCache<string, Intl.DateTimeFormat>({
  max: 100,
  memoMethod: (timeZone) =>
    new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' }),
});

/**
 * The offsets, such as `+01:00`, under which clocks in a place such as Europe/Paris show a time.
 * There are two when the clocks go back, and none when they skip it or the place is unknown.
 * `wall` is that time read as UTC.
 */
export function offsetsAt(wall: number, place: string): string[] {
  try {
    const format = formats.memo(place);
    const offsetAt = (instant: number): string =>
      /GMT(.+)/.exec(format.format(instant))?.[1] ?? '+00:00';
    const nearby = new Set([offsetAt(wall - DAY), offsetAt(wall + DAY)]);
    return [...nearby].filter((offset) => offsetAt(wall - millisecondsOf(offset)) === offset);
  } catch (error) {
    if (error instanceof RangeError) return [];
    throw error;
  }
}

function millisecondsOf(offset: string): number {
  const [hours = 0, minutes = 0, seconds = 0] = offset.slice(1).split(':').map(Number);
  return ((hours * 60 + minutes) * 60 + seconds) * (offset.startsWith('-') ? -1000 : 1000);
}
