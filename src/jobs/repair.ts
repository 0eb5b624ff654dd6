import { randomUUID } from 'node:crypto';
import { contentOfMessage } from '../broker/message';
import { MAX_JSON_BYTES } from '../content/json';
import { Patch } from '../content/patch';
import { textOf } from '../content/text';
import type { Original } from '../dead-letters/originals';
import type { Replay } from '../dead-letters/replay-records';
import { BadMessageError } from '../policy/errors';
import type { JobOrder } from './api';

/** What a job makes of each dead letter. The dry run and the real one share it. */
export class Repair {
  private readonly patch: Patch | undefined;

  constructor(private readonly order: JobOrder) {
    this.patch = order.patch === undefined ? undefined : new Patch(order.patch);
  }

  /** Undefined with no patch. Throws `BadMessageError` if the patch does not fit. */
  bodyOf(original: Original): Buffer | undefined {
    return (
      this.patch &&
      Buffer.from(this.patch.apply(textOf(contentOfMessage(original), MAX_JSON_BYTES)))
    );
  }

  replayOf(original: Original, number: number): Replay {
    const destination = this.order.destination ?? original.queue;
    if (destination === null)
      throw new BadMessageError('Its origin is unknown, so it needs a destination');
    return {
      original,
      number,
      destination,
      body: this.bodyOf(original),
      messageId: this.order.newId ? randomUUID() : undefined,
    };
  }
}
