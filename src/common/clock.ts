/** What turns this process's steady clock into PostgreSQL's. Until that is read, the machine's. */
let offset = Date.now() - performance.now();

/**
 * PostgreSQL's time, in milliseconds since 1970. Delays and deadlines are set by one instance and
 * read by another, or by a query, so all of them go by this one clock.
 */
export function databaseNow(): number {
  return Math.round(performance.now() + offset);
}

/**
 * PostgreSQL read its clock at some moment between our question and its answer. The offset moves
 * only as far as it must to agree with that, so a slow answer cannot spoil a good offset.
 */
export async function setClockBy(read: () => Promise<number>): Promise<void> {
  const askedAt = performance.now();
  const time = await read();
  offset = Math.min(Math.max(offset, time - performance.now()), time - askedAt);
}
