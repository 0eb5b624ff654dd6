import { connect } from 'node:net';

interface Load {
  url: string;
  connections: number;
  milliseconds: number;
  /** A whole HTTP/1.1 request. */
  nextRequest: () => string;
}

/**
 * Each connection sends its next request when the last is answered; any answer but 200 fails.
 * On bare sockets, since an HTTP client would take a good part of the cores from what it measures.
 */
export async function generateLoad({ url, connections, milliseconds, nextRequest }: Load) {
  const { hostname: host, port } = new URL(url);
  const latencies: number[] = [];
  const start = performance.now();

  const converse = () =>
    new Promise<void>((resolve, reject) => {
      const socket = connect({ host, port: Number(port), noDelay: true }).setEncoding('latin1');
      let answer = '';
      let sentAt = 0;
      const send = () => {
        [answer, sentAt] = ['', performance.now()];
        if (sentAt - start < milliseconds) return void socket.write(nextRequest());
        resolve();
        socket.destroy();
      };
      socket.on('connect', send).on('error', reject);
      socket.on('close', () => reject(new Error('The server closed a connection')));
      socket.on('data', (chunk: string) => {
        answer += chunk;
        if (!isComplete(answer)) return;
        if (!answer.startsWith('HTTP/1.1 200')) return void socket.destroy(new Error(answer));
        latencies.push(performance.now() - sentAt);
        send();
      });
    });

  await Promise.all(Array.from({ length: connections }, converse));
  return { latencies, seconds: (performance.now() - start) / 1000 };
}

function isComplete(answer: string) {
  const headEnd = answer.indexOf('\r\n\r\n');
  const length = Number(/content-length: (\d+)/i.exec(answer)?.[1] ?? 0);
  return headEnd >= 0 && answer.length >= headEnd + 4 + length;
}
