import { randomUUID } from 'node:crypto';
import { peakRss, peer, product, type Contender } from '../harness/contenders';
import { scaled, validSale } from '../harness/messages';
import { rateAtLeast, type Case, type Suite } from '../harness/suite';
import { verifySales } from '../harness/verify';
import { generateLoad } from '../measures/http-load';
import { percentiles } from '../report/statistics';

const CONNECTIONS = 64;
const WARM_UP = 5000;
const DURATION = 10_000;

function posting(label: string, contender: Contender): Case {
  return {
    label,
    async run(arena, scale) {
      const service = await contender(arena).listening();
      await arena.rows('CHECKPOINT');
      const { url } = service;
      const { host } = new URL(url);
      let sent = 0;
      const nextRequest = () => request(host, validSale(sent++));
      const load = (milliseconds: number) =>
        generateLoad({ url, connections: CONNECTIONS, milliseconds, nextRequest });

      await load(WARM_UP);
      const { latencies, seconds } = await load(scaled(DURATION, scale));
      const memory = peakRss(service);
      await verifySales(arena, 'sales', sent);
      const count = latencies.length;
      return { count, rate: count / seconds, ...percentiles(latencies), peakRss: memory };
    },
  };
}

function request(host: string, body: string) {
  return (
    `POST /db-service HTTP/1.1\r\nHost: ${host}\r\nIdempotency-Key: ${randomUUID()}\r\n` +
    `Content-Type: application/json\r\nContent-Length: ${body.length}\r\n\r\n${body}`
  );
}

const ours = posting('dead-letter-channel', product());
const stock = posting('Stock Nest, `repository.save`', peer('nest-endpoint'));

export const http: Suite = {
  name: 'http',
  title: `\`POST /db-service\` on ${CONNECTIONS} connections`,
  cases: [ours, stock],
  targets: [rateAtLeast(2, 'Rate against stock Nest', ours, stock)],
};
