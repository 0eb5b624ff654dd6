import { scheduleOf } from './backoff';
import { classify } from './classify';
import { decide } from './decide';
import { BadMessageError, TargetDownError } from './errors';
import { errorOfAnswer, parseRetryAfter } from './http-status';

const retry = { maxAttempts: 4, initialInterval: 600, multiplier: 1, maxInterval: 1e9 };
const actionFor = (error: unknown, attempts = 0, convicted = false) =>
  decide(classify(error), { attempts, convicted }, retry).action;
const http = (status: number, override?: 'hold') =>
  errorOfAnswer({ status, excerpt: '' }, override);
const sql = (code: string) => Object.assign(new Error('failed'), { code, severity: 'ERROR' });
const network = (code: string) => Object.assign(new Error(code), { code });

it.each([
  [
    'dead-letter',
    [
      ...[400, 409, 410, 413, 415, 418, 422].map((status) => http(status)),
      ...['22P02', '23505', '54000'].map(sql),
      new BadMessageError('bad'),
    ],
  ],
  [
    'retry',
    [http(500), http(501), sql('40P01'), sql('P0001'), new TypeError('bug'), 'a string', null],
  ],
  [
    'hold',
    [
      ...[301, 302, 401, 403, 404, 405, 407, 408, 429, 502, 503, 504].map((status) => http(status)),
      ...['08006', '53100', '57P01', '25006', '28P01', '42P01', '57014'].map(sql),
      ...['ECONNREFUSED', 'ECONNRESET', 'ENOTFOUND', 'CERT_HAS_EXPIRED'].map(network),
      new TargetDownError('out'),
      new TypeError('fetch failed', { cause: network('ECONNREFUSED') }),
      Object.assign(new Error('query failed'), { driverError: sql('57P03') }),
    ],
  ],
])('decides on %s where it should', (action, errors) => {
  expect(errors.map((error) => actionFor(error))).toEqual(errors.map(() => action));
});

it('gives up on the last attempt, and never on a hold', () => {
  expect([2, 3].map((attempts) => actionFor(http(500), attempts))).toEqual([
    'retry',
    'dead-letter',
  ]);
  expect(actionFor(http(502), 99)).toBe('hold');
});

it('retries a convicted message, unless the target speaks of itself', () => {
  expect(actionFor(http(502), 0, true)).toBe('retry');
  for (const error of [http(429), http(503), http(400, 'hold'), network('ECONNREFUSED')]) {
    expect(actionFor(error, 0, true)).toBe('hold');
  }
});

it('backs off as Spring Boot does', () => {
  const schedule = scheduleOf({
    maxAttempts: 10,
    initialInterval: 5000,
    multiplier: 3,
    maxInterval: 300_000,
  });
  expect(schedule.map((wait) => wait / 1000)).toEqual([5, 15, 45, 135, 300, 300, 300, 300, 300]);
});

it('reads Retry-After as seconds or a date', () => {
  const now = Date.parse('2030-01-01T00:00:00Z');
  const waits = ['7', 'Tue, 01 Jan 2030 00:01:00 GMT', 'soon', '0'].map((header) =>
    parseRetryAfter(header, now),
  );
  expect(waits).toEqual([7000, 60_000, undefined, undefined]);
});
