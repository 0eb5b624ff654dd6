import { peer, product } from '../harness/contenders';
import { scaled } from '../harness/messages';
import { rateAtLeast, type Case, type Suite } from '../harness/suite';
import { BACKLOG, measureDrain } from '../measures/drain';
import { measureForwarding, type Forwarder } from '../measures/forwarding';
import { draining } from './drain';

export const httpTarget: Forwarder = ({ queue, url }) =>
  product({ sales: false, queues: { [queue]: { target: { http: { url } } } } });

export function forwarding(label: string, forwarder: Forwarder, backlog = BACKLOG): Case {
  return {
    label,
    run: (arena, scale) => measureForwarding(arena, forwarder, { count: scaled(backlog, scale) }),
  };
}

const http = forwarding('HTTP target', httpTarget);
const bare = forwarding('amqplib and undici', (route) => peer('forwarder', route));
const sales = draining('Sales', product());

const table: Case = {
  label: 'Table target',
  async run(arena, scale) {
    const name = 'purchases';
    await arena.rows(`CREATE TABLE ${name} (LIKE sales INCLUDING ALL)`);
    const columns = { itemname: 'sale.itemName', price: 'sale.price' };
    const config = { sales: false, queues: { [name]: { target: { table: { name, columns } } } } };
    const count = scaled(BACKLOG, scale);
    return measureDrain(arena, product(config), { count, queue: name, table: name });
  },
};

export const targets: Suite = {
  name: 'targets',
  title: 'HTTP and table targets',
  cases: [http, bare, sales, table],
  targets: [
    rateAtLeast(0.7, 'HTTP target against amqplib and undici', http, bare),
    rateAtLeast(0.8, 'Table target against sales', table, sales),
  ],
};
