import type { Message } from '../broker/message';

/** A message in hand. A source hands out its own kind, and gets the same object back. */
export interface Taken {
  message: Message;
  wasRedelivered: boolean;
}

/**
 * Where a lane's messages come from and go back to, for as long as one channel or lease lives. Each
 * way of settling lets go of the message only once its next copy, or its outcome, is durable.
 */
export interface Source {
  /** Fires when all in hand is lost to us, and will be delivered again. Its reason says why. */
  readonly closed: AbortSignal;
  readonly unacked: number;
  /** Whether handing a message back brings it nearer to being dropped. */
  readonly limitsReturns: boolean;

  start(onTaken: (taken: Taken) => void): Promise<void>;
  stopTaking(): Promise<void>;
  /** Resolves when all that was settled has got through. */
  flush(): Promise<void>;
  close(reason?: unknown): Promise<void>;
  /** How many are kept waiting for lack of room in hand. */
  ready(): Promise<number>;

  ack(taken: Taken): void;
  retry(taken: Taken, copy: Message, wait: number): void;
  deadLetter(taken: Taken, copy: Message): void;
  /** Hands it back to where it was. */
  requeue(taken: Taken): void;
  /** Puts it behind all others, with its id, and with no delivery counted. */
  sendToTail(taken: Taken): void;
}
