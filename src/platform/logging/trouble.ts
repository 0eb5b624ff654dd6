import { Logger } from '@nestjs/common';
import { describeError } from '../../policy/classify';
import { storableText } from '../../policy/failure';

export interface Problem {
  reason: string;
  since?: string;
}

/** What is wrong with one thing right now. It logs changes, so an hour's outage is two lines. */
export class Trouble {
  current: string | undefined;
  /** When it began, whatever it has turned into since. */
  since: string | undefined;
  private readonly logger = new Logger('dead-letter-channel');

  constructor(private readonly subject: string) {}

  get problem(): Problem | undefined {
    return this.current === undefined ? undefined : { reason: this.current, since: this.since };
  }

  /** Only for errors that quote no message. */
  report(error: unknown): void {
    const problem = storableText(describeError(error), 500);
    if (problem !== this.current) this.logger.warn(`${this.subject}: ${problem}`);
    this.current = problem;
    this.since ??= new Date().toISOString();
  }

  clear(): void {
    if (this.current !== undefined) this.logger.log(`${this.subject}: recovered`);
    this.current = this.since = undefined;
  }
}
