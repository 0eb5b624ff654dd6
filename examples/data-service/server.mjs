// A data service that fails on demand.
//
//   POST /sales        takes a sale, and answers with the current status
//   PUT  /status/502   switches the status to 200, 502 or 500
import { createServer, STATUS_CODES } from 'node:http';
import { buffer } from 'node:stream/consumers';

const PORT = 8082;
const DB_SERVICE = 'http://127.0.0.1:8081/db-service';
// With the Idempotency-Key passed on, a sale that is posted twice is stored once.
const PASSED_ON = ['idempotency-key', 'content-type', 'content-encoding', 'authorization'];

let status = 200;

async function answer(request) {
  const call = `${request.method} ${request.url}`;
  const switched = /^PUT \/status\/(200|502|500)$/.exec(call);
  if (switched) {
    status = Number(switched[1]);
    return Response.json({ status });
  }
  if (call !== 'POST /sales') {
    const error = 'Expected POST /sales, or PUT /status/ with 200, 502 or 500';
    return Response.json({ error }, { status: 404 });
  }

  const body = await buffer(request);
  const headers = Object.entries(request.headers).filter(([name]) => PASSED_ON.includes(name));
  const response =
    status === 200
      ? await fetch(DB_SERVICE, { method: 'POST', headers, body })
      : new Response(STATUS_CODES[status], { status });
  console.log(`${request.headers['idempotency-key']}: ${response.status}`);
  return response;
}

createServer(async (request, response) => {
  try {
    const answered = await answer(request);
    const text = await answered.text();
    response.writeHead(answered.status).end(text);
  } catch {
    response.writeHead(502).end(`No answer from ${DB_SERVICE}`);
  }
}).listen(PORT, '127.0.0.1', () => {
  console.log(`The data service is listening on http://127.0.0.1:${PORT}`);
});
