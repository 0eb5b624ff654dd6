import { connect, type Message, type Options } from 'amqplib';
import { eventually } from './eventually';
import type { Stage } from './stage';

/** amqplib cannot send bytes that are not UTF-8, so this text is swapped for them on the socket. */
export const BINARY = '<BIN>';
export const BINARY_BYTES = Buffer.from([0xff, 0xfe, 0x00, 0x80, 0xc3]);

/** A client that sees the bytes on the wire, where AMQP's types can be told apart. */
export async function rawClient(stage: Stage, url = stage.amqpUrl) {
  const model = await connect(url, { noDelay: true });
  stage.onClose(() => model.close());
  const channel = await model.createConfirmChannel();
  const { stream, unparsed } = model.connection as any;

  const write = stream.write.bind(stream);
  stream.write = (chunk: Buffer) => {
    for (let at; (at = chunk.indexOf(BINARY)) >= 0;) BINARY_BYTES.copy(chunk, at);
    return write(chunk);
  };
  let received: Buffer[] = [];
  const append = unparsed.append.bind(unparsed);
  unparsed.append = (chunk: Buffer) => {
    received.push(chunk);
    append(chunk);
  };

  return {
    async publish(exchange: string, routingKey: string, body: string, options: Options.Publish) {
      channel.publish(exchange, routingKey, Buffer.from(body), { persistent: true, ...options });
      await channel.waitForConfirms();
    },

    /** Waits for a message, and takes or rejects it. `wire` is the bytes that it came in. */
    take(queue: string, { reject = false } = {}): Promise<Message & { wire: Buffer }> {
      return eventually(async () => {
        received = [];
        const message = await channel.get(queue, { noAck: !reject });
        if (!message) throw new Error(`${queue} is empty`);
        if (reject) channel.reject(message, false);
        return { ...message, wire: Buffer.concat(received) };
      });
    },
  };
}

/** One header as it is on the wire: its name, the tag of its type, and its value. */
export function onWire(name: string, tag: string, hex: string) {
  return Buffer.concat([
    Buffer.from([name.length]),
    Buffer.from(name + tag),
    Buffer.from(hex, 'hex'),
  ]);
}
