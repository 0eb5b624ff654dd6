import fc from 'fast-check';
import { DAY, formatDuration, formatRoughDuration, parseDuration } from './duration';

it('reads back exactly the duration that it wrote', () => {
  fc.assert(
    fc.property(fc.nat(100_000), fc.constantFrom(1, 1000, DAY), (count, unit) => {
      expect(parseDuration(formatDuration(count * unit))).toBe(count * unit);
    }),
    { seed: 1 },
  );
});

it.each([
  [-5000, 2, '0s'],
  [999, 2, '0s'],
  [61_000, 2, '1m 1s'],
  [3_725_000, 2, '1h 2m'],
  [3_725_000, 1, '1h'],
  [DAY + 60_000, 2, '1d'],
])('words %d ms, in at most %d units, as %s', (milliseconds, units, text) => {
  expect(formatRoughDuration(milliseconds, units)).toBe(text);
});
