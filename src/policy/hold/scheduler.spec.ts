import fc from 'fast-check';
import type { TargetFailure } from '../failure';
import { isAtFault } from './hold-record';
import { Scheduler, type Result, type Schedulable, type Turn } from './scheduler';

const gateway: TargetFailure = {
  fault: 'target',
  error: '502',
  summary: '502',
  mayBeMessage: true,
  affectsAll: false,
};
const tooMany = { ...gateway, mayBeMessage: false };

type Item = Schedulable & { id: number };

interface World {
  seed: number;
  concurrency: number;
  messages: number;
  /** Whether a request succeeds, given its message, its number and the time. */
  answers: (id: number, request: number, now: number, random: () => number) => boolean;
  latency?: (succeeds: boolean) => number;
  failure?: TargetFailure;
  /** Milliseconds between arrivals. By default all are there at the start. */
  every?: number;
  until?: number;
}

/** Runs a queue against a target on a simulated clock, until nothing is left or the time is up. */
function simulate({ seed, concurrency, messages, answers, latency, ...world }: World) {
  const { failure = gateway, every = 0, until = 3_600_000 } = world;
  const random = () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  const scheduler = new Scheduler<Item>({ batchSize: 1, concurrency }, random);
  const running: { turn: Turn<Item>; succeeds: boolean; endsAt: number }[] = [];
  const tries = Array.from({ length: messages }, () => [] as number[]);
  const seen = { delivered: 0, convicted: [] as number[], requests: 0, mostInFlight: 0, took: 0 };

  for (let now = 0, arrived = 0; now < until;) {
    for (; arrived < messages && arrived * every <= now; arrived++)
      scheduler.add({ id: arrived, weight: 1 });
    for (let turn; (turn = scheduler.next(now));) {
      const { id } = turn.items[0]!;
      tries[id]!.push(now);
      const succeeds = answers(id, seen.requests++, now, random);
      running.push({ turn, succeeds, endsAt: now + (latency?.(succeeds) ?? 1 + random() * 4) });
    }
    seen.mostInFlight = Math.max(seen.mostInFlight, running.length);
    running.sort((a, b) => a.endsAt - b.endsAt);
    const arrival = arrived < messages ? arrived * every : Infinity;
    now = Math.min(scheduler.wakeAt, running[0]?.endsAt ?? Infinity, arrival);
    if (running[0]?.endsAt !== now) continue;

    const { turn, succeeds } = running.shift()!;
    const { id, holdRecord } = turn.items[0]!;
    let result: Result = failure;
    if (succeeds) [result, seen.took, seen.delivered] = ['delivered', now, seen.delivered + 1];
    else if (failure.mayBeMessage && holdRecord && isAtFault(holdRecord)) {
      result = 'spent';
      seen.convicted.push(id);
    }
    scheduler.finish(turn, () => result, now);
  }
  return { ...seen, tries };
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

it('leaves no unlucky message waiting for long when half of all requests fail', () => {
  check((queue) => {
    const { tries } = simulate({
      ...queue,
      messages: 150,
      answers: (_, __, ___, random) => random() < 0.5,
    });
    const waits = tries.flatMap((times) =>
      times.slice(1).map((time, index) => time - times[index]!),
    );
    expect(Math.max(...waits)).toBeLessThan(6000);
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
  const scheduler = new Scheduler<Schedulable & { id: string }>({ batchSize: 3, concurrency: 3 });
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
    const seen = simulate({ ...queue, messages: 100, answers: () => false, until: 60_000 });
    expect(seen.convicted).toEqual([]);
    expect(seen.requests).toBeGreaterThan(55);
    expect(seen.requests).toBeLessThan(75 + queue.concurrency);
  });
});

describe.each([
  ['429', tooMany],
  ['429 with Retry-After', { ...tooMany, retryAfter: 2000 }],
])('when some messages always draw %s', (_, failure) => {
  it('tries each at most 20 times in its first minute and fewer after, while the others flow', () => {
    check((queue) => {
      const isGood = (id: number) => id % 10 !== 0;
      const { tries, delivered, convicted } = simulate({
        ...queue,
        failure,
        messages: 2400,
        every: 50,
        until: 200_000,
        answers: isGood,
      });
      expect([delivered, convicted]).toEqual([2160, []]);
      const inMinute = (times: number[], minute: number) =>
        times.filter((time) => Math.floor((time - times[0]!) / 60_000) === minute).length;
      // The last few have too few others beside them to be singled out.
      const refused = tries.filter((_, id) => !isGood(id) && id < 2300);
      expect(Math.max(...refused.map((times) => inMinute(times, 0)))).toBeLessThanOrEqual(20);
      expect(Math.max(...refused.map((times) => inMinute(times, 1)))).toBeLessThanOrEqual(2);
      // It takes a few quiet spells to learn what a Retry-After is about.
      const late = tries.filter(([first], id) => id > 800 && first! > id * 50 + 100);
      expect(late).toEqual([]);
    });
  });

  it('delivers 300 good ones behind 300 of them within a minute', () => {
    check((queue) => {
      const answers = (id: number) => id >= 300;
      const seen = simulate({ ...queue, failure, messages: 600, until: 60_000, answers });
      expect(seen.delivered).toBe(300);
    });
  });

  it('delivers them soon after the target relents', () => {
    check((queue) => {
      const answers = (id: number, _: number, now: number) => id % 2 === 0 || now > 300_000;
      const seen = simulate({ ...queue, failure, messages: 200, every: 1000, answers });
      expect(seen.delivered).toBe(200);
      expect(seen.took).toBeLessThan(330_000);
    });
  });
});

it('sends nothing while a rate limit for the whole service asks for quiet', () => {
  check((queue) => {
    let [allowed, refusedAt, early] = [20, -Infinity, 0];
    const answers = (_: number, __: number, now: number) => {
      if (now >= refusedAt + 1000 && allowed < 0) allowed = 20;
      // The refusal takes up to 5 ms to arrive.
      if (allowed < 0 && now > refusedAt + 5) early++;
      if (allowed-- === 0) refusedAt = now;
      return allowed >= 0;
    };
    const failure = { ...tooMany, retryAfter: 1000 };
    expect([simulate({ ...queue, failure, messages: 300, answers }).delivered, early]).toEqual([
      300, 0,
    ]);
  });
});

it('leaves a held message out of a batch until its own wait is over', () => {
  const scheduler = new Scheduler<Item>({ batchSize: 10, concurrency: 2 });
  const record = {
    since: 0,
    tries: 1,
    triedAt: 0,
    strikes: 0,
    othersDelivered: 0,
    othersRecovered: 0,
  };
  for (const [id, retryAfter] of [0, 5000, 0].entries())
    scheduler.add({ id, weight: 1, holdRecord: { ...record, retryAfter } });

  expect(scheduler.next(1000)?.items.map(({ id }) => id)).toEqual([0, 2]);
});
