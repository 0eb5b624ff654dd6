import { EventEmitter, once } from 'node:events';
import { Injectable } from '@nestjs/common';

/** Another instance's changes are noticed by looking again this often. */
const POLL_INTERVAL = 100;

/** Wakes this instance's readers of a FIFO queue when a group may have a message due. */
@Injectable()
export class GroupActivity {
  private readonly events = new EventEmitter().setMaxListeners(0);

  announce(queue: string): void {
    this.events.emit(`queue ${queue}`);
  }

  /** Ask before looking, and await after: nothing that is announced in between is missed. */
  next(queue: string): Promise<unknown> {
    return once(this.events, `queue ${queue}`, {
      signal: AbortSignal.timeout(POLL_INTERVAL),
    }).catch(() => undefined);
  }
}
