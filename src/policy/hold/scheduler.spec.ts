import fc from 'fast-check';
import type { TargetFailure } from '../failure';
import { Scheduler, type Result, type Turn } from './scheduler';

const gateway: TargetFailure = {
  fault: 'target',
  error: '502',
  summary: '502',
  mayBeMessage: true,
};

interface World {
  seed: number;
  concurrency: number;
  messages: number;
  /** Whether a request succeeds, given its message, its number and the time. */
  answers: (id: number, request: number, now: number, random: () => number) => boolean;
  latency?: (succeeds: boolean) => number;
}

/** Runs a queue against a target on a simulated clock, until nothing is left or a minute is idle. */
function simulate({ seed, concurrency, messages, answers, latency }: World) {
  const random = () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  const scheduler = new Scheduler<{ id: string; weight: number }>(
    { batchSize: 1, concurrency },
    random,
  );
  const running: {
    turn: Turn<{ id: string; weight: number }>;
    succeeds: boolean;
    endsAt: number;
  }[] = [];
  const seen = { delivered: 0, convicted: [] as number[], requests: 0, mostInFlight: 0, took: 0 };
  for (let id = 0; id < messages; id++) scheduler.add({ id: String(id), weight: 1 });

  for (let now = 0, lastProgress = 0; now - lastProgress < 60_000;) {
    for (let turn; (turn = scheduler.next(now));) {
      const succeeds = answers(Number(turn.items[0]!.id), seen.requests++, now, random);
      running.push({ turn, succeeds, endsAt: now + (latency?.(succeeds) ?? 1 + random() * 4) });
    }
    seen.mostInFlight = Math.max(seen.mostInFlight, running.length);
    running.sort((a, b) => a.endsAt - b.endsAt);
    now = Math.min(scheduler.wakeAt, running[0]?.endsAt ?? Infinity);
    if (running[0]?.endsAt !== now) continue;

    const { turn, succeeds } = running.shift()!;
    let result: Result = gateway;
    if (succeeds) [result, lastProgress, seen.delivered] = ['delivered', now, seen.delivered + 1];
    else if (scheduler.accuse(turn.items[0]!)) {
      result = 'spent';
      seen.convicted.push(Number(turn.items[0]!.id));
    }
    scheduler.finish(turn, () => result, now);
    seen.took = now;
  }
  return seen;
}

const anyQueue = fc.record({ seed: fc.nat(), concurrency: fc.constantFrom(1, 2, 8, 32) });
const check = (test: (queue: { seed: number; concurrency: number }) => void) =>
  fc.assert(fc.property(anyQueue, test), { seed: 1, numRuns: 40 });

it.each<[string, World['answers']]>([
  ['fails half of all requests at random', (_, __, ___, random) => random() < 0.5],
  ['fails four in five at random', (_, __, ___, random) => random() < 0.2],
  ['has one dead server of two, in turn', (_, request) => request % 2 === 0],
  ['has two dead servers of three, in turn', (_, request) => request % 3 === 0],
  ['is up for a second in every five', (_, __, now) => now % 5000 < 1000],
])('convicts nobody and delivers all when the target %s', (_, answers) => {
  check((queue) => {
    const seen = simulate({ ...queue, messages: 300, answers });
    expect(seen).toMatchObject({ delivered: 300, convicted: [] });
    expect(seen.mostInFlight).toBeLessThanOrEqual(queue.concurrency);
  });
});

it('is not fooled by a target that finishes slow requests while it refuses new ones', () => {
  check((queue) => {
    const seen = simulate({
      ...queue,
      messages: 300,
      answers: (_, __, now) => now % 9000 < 3000,
      latency: (succeeds) => (succeeds ? 700 : 1),
    });
    expect(seen).toMatchObject({ delivered: 300, convicted: [] });
  });
});

it.each([
  ['takes one request at a time', 10, 10],
  ['takes one request every 200 ms', 200, 2],
])('is not fooled by a target that %s, and fails the others', (_, busyFor, answersAfter) => {
  check((queue) => {
    let freeAt = 0;
    const seen = simulate({
      ...queue,
      messages: 60,
      answers: (_, __, now) => now >= freeAt && (freeAt = now + busyFor) > 0,
      latency: (succeeds) => (succeeds ? answersAfter : 1),
    });
    expect(seen).toMatchObject({ delivered: 60, convicted: [] });
  });
});

it('keeps many requests in flight when one in ten fails', () => {
  const { took } = simulate({
    seed: 1,
    concurrency: 32,
    messages: 3000,
    answers: (_, __, ___, random) => random() > 0.1,
    latency: () => 200,
  });
  const atOneTime = (3000 * 200) / took;
  expect(atOneTime).toBeGreaterThan(8);
});

it('starts a second batch once it is full, or the first is slow', () => {
  const scheduler = new Scheduler({ batchSize: 3, concurrency: 3 });
  const add = (...ids: string[]) => ids.forEach((id) => scheduler.add({ id, weight: 1 }));
  add('a');
  expect(scheduler.next(1000)?.items).toHaveLength(1);
  add('b', 'c');
  expect(scheduler.next(1001)).toBeUndefined();
  add('d', 'e');
  expect(scheduler.next(1001)?.items).toHaveLength(3);
  expect(scheduler.next(1002)).toBeUndefined();
  expect(scheduler.next(scheduler.wakeAt)?.items).toHaveLength(1);
});

it('convicts just the messages that always fail', () => {
  check((queue) => {
    const seen = simulate({ ...queue, messages: 300, answers: (id) => id >= 3 });
    expect([seen.delivered, seen.convicted.sort()]).toEqual([297, [0, 1, 2]]);
  });
});

it('makes 60 good messages enough to convict the 100 in front of them', () => {
  check((queue) => {
    const seen = simulate({ ...queue, messages: 160, answers: (id) => id >= 100 });
    expect([seen.delivered, seen.convicted.length]).toEqual([60, 100]);
  });
});

it('convicts nobody in an outage, and probes about once a second', () => {
  check((queue) => {
    const seen = simulate({ ...queue, messages: 100, answers: () => false });
    expect(seen.convicted).toEqual([]);
    expect(seen.requests).toBeGreaterThan(55);
    expect(seen.requests).toBeLessThan(75 + queue.concurrency);
  });
});
