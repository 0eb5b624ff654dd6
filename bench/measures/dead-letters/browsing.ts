import type { Page } from '../../../src/platform/http/page';
import type { Service } from '../../../test/support/service';
import { range } from '../../../test/support/stage';
import type { Arena } from '../../harness/arena';
import { timed } from '../../harness/timed';
import { verifyCounts } from '../../harness/verify';
import type { Figures } from '../../report/metrics';
import { spreadOf } from '../../report/statistics';
import { CAUSE_COUNT, customerOf, SALES_PER_CUSTOMER } from './failed-sales';

const LIST = '/api/dead-letters';
const PAGE_SIZE = 50;
/** The first call of each kind is a warm-up. */
const CALLS = 1 + 15;
const SCANNING_CALLS = 1 + 3;

/** What an operator waits for in the console. */
export async function measureBrowsing(
  arena: Arena,
  service: Service,
  count: number,
): Promise<Figures> {
  // Each search is for something else, from all over the table, so none finds its rows cached by the last.
  const places = range(CALLS).map((call) => Math.floor((count * call) / CALLS));
  const ids = await messageIdsAt(arena, places);
  const cursor = await deepCursor(arena, service, count);
  const repeated = (path: string, calls = CALLS) => range(calls).map(() => path);
  const search = (text: string) => `${LIST}?q=${text}`;
  const time = (paths: string[], total: number) => medianTime(service, paths, total);
  return {
    firstPage: await time(repeated(LIST), count),
    deepPage: await time(repeated(`${LIST}?cursor=${cursor}`), count),
    causes: await time(repeated('/api/causes'), CAUSE_COUNT),
    idSearch: await time(ids.map(search), 1),
    wordSearch: await time(places.map(customerOf).map(search), SALES_PER_CUSTOMER),
    fruitlessSearch: await time(repeated(search('nobody'), SCANNING_CALLS), 0),
  };
}

async function medianTime(service: Service, paths: string[], total: number) {
  const times: number[] = [];
  for (const path of paths) {
    const [page, milliseconds] = await timed(() => service.get(path) as Promise<Page<unknown>>);
    verifyCounts(total, { [`matches of ${path}`]: page.total });
    verifyCounts(Math.min(total, PAGE_SIZE), { [`items from ${path}`]: page.items.length });
    times.push(milliseconds);
  }
  return spreadOf(times.slice(1)).median;
}

async function messageIdsAt(arena: Arena, places: number[]) {
  const rows = await arena.rows<{ id: string }>(
    `SELECT (SELECT message_id FROM dlc.originals WHERE id > place ORDER BY id LIMIT 1) AS id
     FROM unnest($1::bigint[]) place`,
    [places],
  );
  return rows.map(({ id }) => id);
}

/** Nine tenths of the way down. A filter gets the service to give that cursor without paging there. */
async function deepCursor(arena: Arena, service: Service, count: number) {
  const { at } = await arena.row<{ at: Date }>(
    `SELECT failed_at AS at FROM dlc.dead_letters WHERE status = 'open'
     ORDER BY failed_at OFFSET $1 LIMIT 1`,
    [Math.floor(count / 10)],
  );
  const { next } = (await service.get(
    `${LIST}?limit=1&until=${at.toISOString()}`,
  )) as Page<unknown>;
  if (!next) throw new Error('The list has no deep page');
  return next;
}
