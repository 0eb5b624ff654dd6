import { setTimeout as sleep } from 'node:timers/promises';
import { inTurn } from '../random';
import { QUEUES } from '../rig/queues';
import type { Rig } from '../rig/rig';
import type { Sent } from '../verdict/evidence';
import { bodyOf, type Planned } from './mix';
import { Producer } from './producer';

const MAX_UNCONFIRMED = 10_000;
const TICK = 50;
const AGAIN_AFTER = 500;

/** Sends the messages, and keeps the ledger. */
export class Traffic {
  /** Every message that was confirmed, or accepted over REST. */
  readonly ledger: Sent[] = [];
  private readonly producer: Producer;
  private readonly lastOfGroup = new Map<string, Promise<void>>();
  private restCalls = 0;

  constructor(private readonly rig: Rig) {
    this.producer = new Producer(rig.nodes.map(({ url }) => url));
  }

  get setbacks() {
    return this.producer.setbacks;
  }

  /** Spreads what is left to send over the time that is left. Does not wait for the last confirm. */
  async send(messages: Iterable<Planned>, count: number, timeLeft: () => number) {
    let started = 0;
    let due = 0;
    let lastTick = Date.now();
    for (const message of messages) {
      while (started >= due || started - this.ledger.length >= MAX_UNCONFIRMED) {
        await sleep(TICK);
        const elapsed = Date.now() - lastTick;
        lastTick += elapsed;
        due += (count - due) * (elapsed / (elapsed + timeLeft()));
      }
      started++;
      const notBefore = message.delay && Date.now() + message.delay;
      void this.sendOne(message).then(() => this.ledger.push({ ...message, notBefore }));
    }
  }

  private sendOne(message: Planned) {
    const { id, kind, group } = message;
    if (kind === 'delayed') return this.sendDelayed(message);
    if (group !== undefined) return this.sendInOrder(message, group);
    const queue = kind === 'flaky' ? QUEUES.flaky : QUEUES.sales;
    return this.producer.publish(queue, id, bodyOf(message));
  }

  /** A group has one message unconfirmed at a time, so a resend cannot fall behind a later one. */
  private sendInOrder(message: Planned, group: string) {
    const sent = Promise.resolve(this.lastOfGroup.get(group)).then(() =>
      this.producer.publish(QUEUES.fifo, message.id, bodyOf(message), { 'x-group-id': group }),
    );
    this.lastOfGroup.set(group, sent);
    return sent;
  }

  private async sendDelayed(message: Planned) {
    const messages = [{ id: message.id, body: bodyOf(message), delay: message.delay }];
    for (;;) {
      const instance = inTurn(this.rig.instances, this.restCalls++);
      try {
        await instance.call('POST', `/api/queues/${QUEUES.delayed}/messages`, { messages });
        return;
      } catch {
        await sleep(AGAIN_AFTER);
      }
    }
  }
}
