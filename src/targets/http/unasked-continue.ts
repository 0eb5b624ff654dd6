import { subscribe } from 'node:diagnostics_channel';
import type { Socket } from 'node:net';
import type { DiagnosticsChannel } from 'undici';

interface Parser {
  onHeadersComplete(status: number, ...rest: unknown[]): number;
}

const CONTINUE = 100;
const PROCESSING = 102;
const ours = new WeakSet<Socket>();

/**
 * Some servers send `100 Continue` although nobody asked, and HTTP tells a client to skip it. undici
 * skips the other interim answers, but drops the connection on this one, and has no option for it.
 * So its parser is told 102 in place of 100. That parser is private, which is why package.json pins
 * undici's version. Node's own client needs no such help, but takes far more processor time.
 */
export function skipUnaskedContinue(socket: Socket): void {
  ours.add(socket);
}

subscribe('undici:client:connected', (event) => {
  const { socket } = event as DiagnosticsChannel.ClientConnectedMessage;
  if (!ours.has(socket)) return;
  const key = Object.getOwnPropertySymbols(socket).find(
    ({ description }) => description === 'parser',
  );
  const parser = key && (Reflect.get(socket, key) as Parser | null);
  if (!parser) return;
  const onHeadersComplete = parser.onHeadersComplete.bind(parser);
  parser.onHeadersComplete = (status, ...rest) =>
    onHeadersComplete(status === CONTINUE ? PROCESSING : status, ...rest);
});
