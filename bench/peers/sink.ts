import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';

/** What a GET answers. */
export interface Tally {
  requests: number;
  keys: number;
  /** From the first POST to the last. */
  seconds: number;
}

const keys = new Set<unknown>();
let requests = 0;
let firstAt = 0;
let lastAt = 0;

const server = createServer((request, response) => {
  if (request.method === 'GET') {
    const tally: Tally = { requests, keys: keys.size, seconds: (lastAt - firstAt) / 1000 };
    response.setHeader('content-type', 'application/json').end(JSON.stringify(tally));
    return;
  }
  request.resume().on('end', () => {
    lastAt = performance.now();
    if (requests++ === 0) firstAt = lastAt;
    keys.add(request.headers['idempotency-key']);
    response.end();
  });
});

server.listen(0, '127.0.0.1', () => {
  console.log(`listening on http://127.0.0.1:${(server.address() as AddressInfo).port}`);
});
