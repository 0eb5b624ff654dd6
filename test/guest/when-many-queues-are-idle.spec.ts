import { eventually } from '../support/eventually';
import { range, Stage } from '../support/stage';

/** How many transactions PostgreSQL sees in four seconds, with targets and long polls waiting. */
async function idleCost(count: number): Promise<number> {
  const stage = await Stage.create();
  try {
    const target = await stage.dataService();
    const queues = Object.fromEntries(
      range(count).flatMap((index) => [
        [`posted-${index}`, target.queue({}, { fifo: true })],
        [`polled-${index}`, { fifo: true }],
      ]),
    );
    const service = await stage.start({ sales: false, queues });
    for (const index of range(count)) service.receive(`polled-${index}`).catch(() => undefined);

    const read = async () => {
      const [{ transactions }] = await stage.adminSql(
        `SELECT xact_commit::int AS transactions FROM pg_stat_database WHERE datname = '${stage.name}'`,
      );
      return { transactions, at: Date.now() };
    };
    const readAfter = (at: number) =>
      eventually(() => expect(Date.now()).toBeGreaterThan(at)).then(read);
    // PostgreSQL reports a connection's counts late, so those of the start need time to arrive.
    const first = await readAfter(Date.now() + 7000);
    const last = await readAfter(first.at + 4000);
    return last.transactions - first.transactions;
  } finally {
    await stage.close();
  }
}

it('makes no more queries for sixty idle FIFO queues than for two', async () => {
  const [few, many] = await Promise.all([idleCost(1), idleCost(30)]);
  expect(few).toBeGreaterThan(0);
  expect(many).toBeLessThan(1.5 * few);
});
