import { setClockBy } from '../../common/clock';

/** Brings `databaseNow` into step with PostgreSQL. */
export function readClock(sql: { query(text: string): Promise<unknown> }): Promise<void> {
  return setClockBy(async () => {
    const rows = await sql.query(
      'SELECT extract(epoch FROM clock_timestamp())::float * 1000 AS now',
    );
    return (rows as [{ now: number }])[0].now;
  });
}
