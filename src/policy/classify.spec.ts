import { classify } from './classify';
import { decide } from './decide';
import { HandlerError, TargetDownError } from './errors';
import type { TargetFailure } from './failure';
import { Scheduler, type Schedulable } from './hold/scheduler';
import { errorOfAnswer, type HttpAnswer } from './http-status';

const retry = { maxAttempts: 4, initialInterval: 600, multiplier: 1, maxInterval: 1e9 };
const decisionOn = (error: unknown, convicted = false) =>
  decide(classify(error), { attempts: 0, convicted }, retry);
const thrown = (fields: object) => new HandlerError(Object.assign(new Error('failed'), fields));
const answer = (fields: Omit<HttpAnswer, 'excerpt'>) => errorOfAnswer({ excerpt: '', ...fields });

it.each([
  { code: 'INVALID_GIFT_CERTIFICATE' },
  { code: 'CERT_NOT_ISSUED' },
  { code: '53001', severity: 'high' },
  { code: 4200, severity: 'ERROR' },
  { message: 'Connection terminated by the customer' },
  { message: 'Channel closed for this region' },
])("retries a handler's error that only looks like an outage: %j", (fields) => {
  expect(decisionOn(thrown(fields)).action).toBe('retry');
});

it.each([
  { code: 'ENOTFOUND' },
  { code: 'CERT_HAS_EXPIRED' },
  { code: '57P01', severity: 'FATAL' },
  { code: '53300', severity: 'SCHWERWIEGEND', routine: 'InitProcess' },
  { message: 'Connection terminated unexpectedly' },
])("holds a handler's %j until the evidence points at the message", (fields) => {
  expect(decisionOn(thrown(fields)).action).toBe('hold');
  expect(decisionOn(thrown(fields), true).action).toBe('retry');
});

it('takes a handler at its word when it says that its target is down', () => {
  expect(decisionOn(new HandlerError(new TargetDownError('out')), true).action).toBe('hold');
});

it.each([NaN, -5000])(
  "tries a held message again if a handler's retryAfter is %d",
  (retryAfter) => {
    const error = new HandlerError(new TargetDownError('out', { retryAfter }));
    const scheduler = new Scheduler<Schedulable>({ batchSize: 1, concurrency: 2 });
    const item: Schedulable = { weight: 1 };
    scheduler.add(item);
    const turn = scheduler.next(1000);
    if (turn) scheduler.finish(turn, () => classify(error) as TargetFailure, 1000);

    expect(item.holdRecord?.retryAfter).toBe(0);
    expect(scheduler.breaker.outage).toBeUndefined();
    expect(scheduler.next(2000)?.items).toEqual([item]);
  },
);

it.each([507, 511, 520, 521, 522, 523, 524, 525, 526, 529, 530])('holds on HTTP %i', (status) => {
  expect(decisionOn(answer({ status })).action).toBe('hold');
});

it('holds on 409 only while an earlier request may be running', () => {
  expect(decisionOn(answer({ status: 409, followsUnanswered: true }), true).action).toBe('hold');
  expect(decisionOn(answer({ status: 409 })).action).toBe('dead-letter');
});

it.each([
  [100, 600],
  [7000, 7000],
  [Infinity, 86_400_000],
])('retries after a Retry-After of %d ms in %d ms', (retryAfter, after) => {
  expect(decisionOn(answer({ status: 500, retryAfter }))).toEqual({ action: 'retry', after });
});
