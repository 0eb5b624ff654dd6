import { randomInt } from 'node:crypto';
import { connect, createServer } from 'node:net';

export const LOOPBACK = '127.0.0.1';

// Below the range that systems give to outgoing connections, one of which could otherwise take
// the port while its server restarts.
const SPARE_PORTS = [20_000, 32_768] as const;
const MAX_TRIES = 100;

/** Gives the preferred port if it is free, else a spare one. */
export async function choosePort(preferred?: number): Promise<number> {
  if (preferred !== undefined && (await isPortFree(preferred))) return preferred;
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const port = randomInt(...SPARE_PORTS);
    if (await isPortFree(port)) return port;
  }
  throw new Error(`Found no free port on ${LOOPBACK}.`);
}

export async function isPortFree(port: number): Promise<boolean> {
  // macOS and the BSDs let a loopback listener shadow another program's wildcard listener.
  if (process.platform !== 'linux' && (await isListening(port))) return false;
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy());
    server.once('error', () => resolve(false));
    server.listen({ host: LOOPBACK, port, exclusive: true }, () => {
      server.close(() => resolve(true));
    });
  });
}

export function isListening(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, LOOPBACK);
    socket.once('error', () => resolve(false));
    socket.once('connect', () => {
      socket.destroy();
      resolve(true);
    });
  });
}
