import { Injectable } from '@nestjs/common';
import { Catalogue } from '../catalogue/catalogue';
import { SECOND } from '../common/duration';
import { nearest } from '../common/nearest';
import { quote } from '../message/content/content-error';
import { Broker } from '../platform/broker/broker';
import { within } from '../platform/concurrency/time';
import { Database } from '../platform/database/database';
import { DEAD_LETTER_REASONS } from '../policy/failure';

interface Names {
  queue?: string;
  cause?: string;
}

const MAX_NAME_BYTES = 255;
const CAUSES_OFFERED = 5;
const CAUSES_COMPARED = 2000;

/** Reads the queue and the cause in a filter as people type them: shortened, or with a slip. */
@Injectable()
export class FilterNames {
  constructor(
    private readonly database: Database,
    private readonly catalogue: Catalogue,
    private readonly broker: Broker,
  ) {}

  /** Writes out a cause's id, if what is given is the start of just one. */
  async complete<Filter extends Names>(filter: Filter): Promise<Filter> {
    if (!filter.cause || isReason(filter.cause)) return filter;
    const ids = await this.causesStartingWith(filter.cause);
    return ids.length === 1 ? { ...filter, cause: ids[0] } : filter;
  }

  /** For a completed filter that matches nothing: says so if that is because of a wrong name. */
  async mistakeIn({ queue, cause }: Names): Promise<string | undefined> {
    return (
      (queue && (await this.queueMistake(queue))) ?? (cause && (await this.causeMistake(cause)))
    );
  }

  /** The service's own, and those that it has collected dead letters of. */
  async queues(): Promise<string[]> {
    const collected = await this.database.query<{ name: string }>(
      'SELECT DISTINCT queue AS name FROM dlc.causes WHERE queue IS NOT NULL',
    );
    return [...new Set([...this.catalogue.queues, ...collected].map(({ name }) => name))].sort();
  }

  private async queueMistake(queue: string): Promise<string | undefined> {
    const known = await this.queues();
    if (known.includes(queue)) return undefined;
    if (this.catalogue.isDeadLetterQueue(queue))
      return `${quote(queue)} is a dead-letter queue. Name the queue that the messages failed on`;
    // Someone else's queue may just have had no dead letter yet. If the broker cannot say, assume so.
    const exists =
      Buffer.byteLength(queue) <= MAX_NAME_BYTES &&
      (await within(SECOND, this.broker.topology.inspect(queue)).catch(() => true));
    return exists ? undefined : `There is no queue ${quote(queue)}${suggestion(queue, known)}`;
  }

  private async causeMistake(cause: string): Promise<string | undefined> {
    if (isReason(cause)) return undefined;
    const ids = await this.causesStartingWith(cause);
    if (ids.includes(cause)) return undefined;
    if (ids.length > 0) return `Several causes start with ${quote(cause)}: ${ids.join(', ')}`;
    const largest = await this.database.query<{ cause: string }>(
      `SELECT cause FROM dlc.cause_counts ORDER BY count DESC LIMIT ${CAUSES_COMPARED}`,
    );
    const known = [...DEAD_LETTER_REASONS, ...largest.map((row) => row.cause)];
    return `There is no cause ${quote(cause)}${suggestion(cause, known)}`;
  }

  /** The start may leave out the reason, as in `8932db` for `invalid-8932dbd367`. */
  private async causesStartingWith(start: string): Promise<string[]> {
    const rows = await this.database.query<{ id: string }>(
      `SELECT id FROM dlc.causes WHERE id ^@ $1 OR split_part(id, '-', 2) ^@ $1
       ORDER BY id LIMIT ${CAUSES_OFFERED}`,
      [start],
    );
    return rows.map(({ id }) => id);
  }
}

function isReason(word: string): boolean {
  return DEAD_LETTER_REASONS.some((reason) => reason === word);
}

function suggestion(given: string, names: string[]): string {
  const name = nearest(given.slice(0, MAX_NAME_BYTES), names);
  return name === undefined ? '' : `. Did you mean ${quote(name)}?`;
}
