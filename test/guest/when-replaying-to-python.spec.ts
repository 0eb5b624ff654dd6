import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { eventually } from '../support/eventually';
import { ROOT, type Service } from '../support/service';
import { Stage } from '../support/stage';

let stage: Stage;
let service: Service;

beforeAll(async () => {
  stage = await Stage.create();
  const channel = await stage.channel();
  await channel.assertExchange('shop', 'topic');
  await channel.assertExchange('shop.dead', 'topic');
  await channel.assertQueue('dead');
  await channel.bindQueue('dead', 'shop.dead', '*.*');
  service = await stage.start({ collect: [{ queue: 'dead' }] });
});
afterAll(() => stage.close());

/** Starts a program, and gives a way to read what it has printed. */
function python(fixture: string) {
  const program = spawn('/usr/bin/python3', [join(ROOT, 'test/fixtures', fixture)], {
    env: stage.env,
  });
  stage.onClose(() => program.kill('SIGKILL'));
  let output = '';
  for (const stream of [program.stdout, program.stderr])
    stream.on('data', (text) => (output += text));
  return () => output;
}

it('gives pika the same key, properties, headers and body as the first time', async () => {
  const output = python('pika_consumer.py');
  const [{ id }] = await service.deadLetters(1, 'queue=payments');
  await service.post(`/api/dead-letters/${id}/replay`);

  const [first, replayed] = await eventually(() => JSON.parse(output()));
  expect(first).toMatch(/order\.paid.*1234567890123456789.*1700000000123456789/);
  expect(replayed).toBe(first);
});

it('gives a Celery worker a compressed task with its retries anew, and a patched one', async () => {
  const output = python('celery_worker.py');
  const triesBecome = (...expected: unknown[]) =>
    eventually(() => {
      const tries = [...output().matchAll(/^tried (.*)/gm)].map(([, json]) => JSON.parse(json!));
      expect(tries).toEqual(expected);
    });
  const failing = [
    ['charge.card', 0, -1],
    ['charge.card', 1, -1],
  ];
  await triesBecome(...failing);
  const [{ id }] = await service.deadLetters(1, 'queue=charges');

  await service.post(`/api/dead-letters/${id}/replay`);
  await triesBecome(...failing, ...failing);

  const [again] = await service.deadLetters(1, 'queue=charges');
  const patch = [{ op: 'replace', path: '/0/0', value: 5 }];
  await service.job({ filter: { ids: [again.id] }, patch });
  await triesBecome(...failing, ...failing, ['charge.card', 0, 5]);
});
