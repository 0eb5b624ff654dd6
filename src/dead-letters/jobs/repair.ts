import type { Content } from '../../message/content/encoding';
import { MAX_JSON_BYTES } from '../../message/content/json';
import type { Keyring } from '../../message/content/keyring';
import { Patch } from '../../message/content/patch';
import { textOf } from '../../message/content/text';
import { BadMessageError } from '../../policy/errors';
import type { Original } from '../originals';
import { nextReplay, type Replay } from '../replay/replay-records';
import { contentOfDeadLetter } from '../stored-content';
import type { JobOrder } from './api';

/** What a job makes of each dead letter. The dry run and the real one share it. */
export class Repair {
  private readonly patch: Patch | undefined;

  constructor(
    private readonly order: JobOrder,
    private readonly keyring: Keyring,
  ) {
    const text = order.sealedPatch
      ? keyring.open(Buffer.from(order.sealedPatch, 'base64')).toString()
      : order.patch;
    this.patch = text === undefined ? undefined : new Patch(text);
  }

  contentOf({ body, properties }: Original): Content {
    return contentOfDeadLetter({ body: this.keyring.open(body), properties });
  }

  /** Undefined with no patch. Throws `BadMessageError` if the patch does not fit. */
  bodyOf(original: Original): Buffer | undefined {
    return (
      this.patch && Buffer.from(this.patch.apply(textOf(this.contentOf(original), MAX_JSON_BYTES)))
    );
  }

  replayOf(original: Original): Replay {
    const replay = nextReplay(original, this.order);
    if (!replay) throw new BadMessageError('Its origin is unknown, so it needs a destination');
    return { ...replay, body: this.bodyOf(original) };
  }
}
