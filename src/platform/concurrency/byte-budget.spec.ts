import { setImmediate as tick } from 'node:timers/promises';
import { ByteBudget } from './byte-budget';

it('runs work in order, within the limit or alone, whether it succeeds or fails', async () => {
  const budget = new ByteBudget(10);
  const sizes = Array.from({ length: 200 }, (_, index) => 1 + ((index * 7919) % 13));
  const running = new Map<number, number>();
  const started: number[] = [];
  const overfull: number[] = [];

  const results = await Promise.allSettled(
    sizes.map((size, index) =>
      budget.run(size, async () => {
        started.push(index);
        running.set(index, size);
        const inUse = [...running.values()].reduce((sum, bytes) => sum + bytes);
        if (inUse > 10 && running.size > 1) overfull.push(index);
        for (let ticks = index % 4; ticks >= 0; ticks--) await tick();
        running.delete(index);
        if (index % 5 === 0) throw new Error('failed');
      }),
    ),
  );

  expect(overfull).toEqual([]);
  expect(started).toEqual([...sizes.keys()]);
  expect(results.filter(({ status }) => status === 'rejected')).toHaveLength(40);
});
