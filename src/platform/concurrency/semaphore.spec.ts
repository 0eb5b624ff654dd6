import { setImmediate as tick } from 'node:timers/promises';
import { Semaphore } from './semaphore';

it('runs work alone after those who came earlier, and before those who came later', async () => {
  const semaphore = new Semaphore();
  const events: string[] = [];
  const work = (name: string) => async (): Promise<void> => {
    events.push(`+${name}`);
    await tick();
    events.push(`-${name}`);
  };
  await Promise.all([
    semaphore.run(work('a')),
    semaphore.run(work('b')),
    semaphore.runAlone(work('c')),
    semaphore.run(work('d')),
  ]);
  expect(events.join(' ')).toBe('+a +b -a -b +c -c +d -d');
});

it('frees a place once, however often it is given back', async () => {
  const semaphore = new Semaphore(1);
  const release = await semaphore.acquire();
  const admitted: string[] = [];
  for (const name of ['a', 'b']) void semaphore.acquire().then(() => admitted.push(name));
  release();
  release();
  await tick();
  expect(admitted).toEqual(['a']);
});
