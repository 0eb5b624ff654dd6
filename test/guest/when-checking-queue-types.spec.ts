import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { runDlc } from '../support/service';
import { Stage } from '../support/stage';

const http = { target: { http: { url: 'http://127.0.0.1:1/' } } };

let stage: Stage;
beforeEach(async () => (stage = await Stage.create()));
afterEach(() => stage.close());

describe.each(['with', 'without'])('%s the management API', (way) => {
  /** Gives the part of the report that is about one queue. */
  async function check(config: object) {
    writeFileSync(join(stage.dir, 'dlc.yaml'), stringify({ sales: false, ...config }));
    const env = { ...stage.env, DLC_MANAGEMENT_URL: way === 'with' ? stage.managementUrl : '' };
    const parts = (await runDlc(['check'], { cwd: stage.dir, env })).stdout.split('\n\n');
    return (queue: string) => parts.find((part) => part.startsWith(`${queue}\n`));
  }

  it('is not misled by a default queue type of quorum', async () => {
    const channel = await stage.channel();
    await channel.assertQueue('older', { maxLength: 5 });
    await stage.manage('PUT', `vhosts/${stage.name}`, { default_queue_type: 'quorum' });
    await channel.assertQueue('classic', {
      messageTtl: 1000,
      arguments: { 'x-queue-type': 'classic' },
    });
    await channel.assertQueue('untyped');
    const { type } = await stage.manage('GET', `queues/${stage.name}/untyped`);
    const { rabbitmq_version: version } = await stage.manage('GET', 'overview');

    const about = await check({ queues: { older: http, classic: http, untyped: http } });
    expect(about('older')).toContain('past x-max-length');
    expect(about('classic')).toContain('older than x-message-ttl');
    for (const queue of ['older', 'classic']) expect(about(queue)).not.toContain('20 times');
    expect(about('untyped')?.includes('20 times')).toBe(
      type === 'quorum' && parseInt(version) >= 4,
    );
  });

  it('refuses a stream by name, as a target and to collect from', async () => {
    const channel = await stage.channel();
    for (const name of ['events', 'failures'])
      await channel.assertQueue(name, { arguments: { 'x-queue-type': 'stream' } });

    const about = await check({ queues: { events: http }, collect: [{ queue: 'failures' }] });
    for (const name of ['events', 'failures']) expect(about(name)).toMatch(/ERROR +it is a stream/);
  });

  it("reports someone else's consumer on a collected queue, unless it is shared", async () => {
    const channel = await stage.channel();
    for (const name of ['busy', 'shared', 'ours']) await channel.assertQueue(name);
    for (const name of ['busy', 'shared']) await channel.consume(name, () => undefined);
    const collect = [{ queue: 'busy' }, { queue: 'shared', shared: true }, { queue: 'ours' }];
    await stage.launch({ sales: false, collect }).listening();
    await stage.consumersBecome('ours', 1);

    const about = await check({ collect });
    expect(about('busy')).toMatch(/RISK .*consumer[^]*shared: true/);
    for (const name of ['shared', 'ours']) expect(about(name)).not.toMatch(/ERROR|RISK/);
  });
});
