import { execFile } from 'node:child_process';
import { copyFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { eventually } from '../support/eventually';
import { ROOT } from '../support/service';
import { Stage } from '../support/stage';

let stage: Stage;
beforeEach(async () => (stage = await Stage.create()));
afterEach(() => stage.close());

async function run(command: string, args: string[], cwd = stage.dir) {
  return (await promisify(execFile)(command, args, { cwd, env: { ...process.env, ...stage.env } }))
    .stdout;
}

it.each([
  [
    'npm pack',
    async () =>
      `./${JSON.parse(await run('npm', ['pack', '--json', '--ignore-scripts', '--pack-destination', stage.dir], ROOT))[0].filename}`,
  ],
  ['a git URL', () => Promise.resolve(`git+file://${ROOT}`)],
])(
  'from %s, it serves sales and can be imported with its types',
  async (_, source) => {
    writeFileSync(join(stage.dir, 'package.json'), '{"private":true}');
    await run('npm', ['install', '--no-audit', await source(), 'typescript@5.9', '@types/node@20']);

    expect(await run('npx', ['dlc', 'check'])).toContain('Errors: 0.');
    const service = await stage
      .launch({}, {}, [realpathSync(join(stage.dir, 'node_modules/.bin/dlc')), 'serve'])
      .listening();
    await service.healthBecomes(200);
    await stage.publish('bad');
    await stage.expectNextSaleStored();
    await service.deadLetters(1);

    // golevelup brings an old amqplib, whose confirms can be wrong.
    const query = await run('npm', ['query', '#dead-letter-channel > #amqplib']);
    expect(JSON.parse(query)).toMatchObject([{ version: expect.stringMatching(/^2\./) }]);
    expect(
      (await run('npm', ['ls', '--all', '--parseable', '@nestjs/core'])).trim().split('\n'),
    ).toHaveLength(1);

    copyFileSync(join(ROOT, 'examples/nest-module/main.ts'), join(stage.dir, 'main.ts'));
    await run('npx', [
      'tsc',
      'main.ts',
      '--strict',
      '--module',
      'node20',
      '--skipLibCheck',
      '--experimentalDecorators',
      '--emitDecoratorMetadata',
    ]);
    const host = await stage.launch({}, {}, ['main.js']).listening();
    // It may listen before it has declared its queue, and the broker drops what it cannot route.
    await host.healthBecomes(200);
    await stage.publish('{"sku":"A-1"}', {}, 'orders');
    await eventually(() => expect(host.output).toContain('shipped A-1'));
  },
  600_000,
);
