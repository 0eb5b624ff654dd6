import { LRUCache } from 'lru-cache';
import type { DatabaseError } from 'pg';
import { SECOND } from '../../common/duration';
import type { Outcome } from '../../delivery/batch';
import type { Sql } from '../../platform/database/database';
import { BadMessageError, TargetDownError } from '../../policy/errors';
import { findBadCell, mayBeOneRow, readsFilledColumn } from './diagnosis';
import { filledOf, type Row } from './row';
import type { TableShape } from './table-shape';
import type { WriteHistory } from './write-history';

const SEQUENCE_EXHAUSTED = '2200H';
const CHECK_VIOLATED = '23514';

/**
 * Decides whether a row that PostgreSQL refused is at fault, or the table. The SQLSTATE alone does not
 * say: a division by zero may come from the row's value, or from a default that fails for every row.
 *
 * Where the error leaves it open, the row is held unless the table is seen to work for another.
 */
export class Blame {
  /** One constraint may refuse a whole batch, and is looked up once. */
  private readonly constraints = new LRUCache<string, boolean>({ max: 100, ttl: SECOND });

  constructor(
    private readonly sql: Sql,
    private readonly history: WriteHistory,
  ) {}

  /** The outcome of a row that failed in a statement of its own. `writeAgain` may yet store it. */
  async outcomeOf(
    error: DatabaseError,
    row: Row,
    shape: TableShape,
    writeAgain: () => Promise<Outcome>,
  ): Promise<Outcome> {
    const state = error.code ?? '';
    const refusal = new BadMessageError(`SQLSTATE ${state}: ${error.message}`);
    // A deadlock or a serialization failure is retried.
    if (state.startsWith('40')) return error;
    if (state === SEQUENCE_EXHAUSTED) return hold(error, shape, { mayBeMessage: false });
    // No partition fits the row, such as one for a new month. Hold it until someone creates that.
    if (state === CHECK_VIOLATED && !error.constraint && !error.where) return hold(error, shape);

    const isAboutData = /^(22|23|54)/.test(state);
    if (isAboutData && isRaised(error)) return refusal;
    if (error.table && !error.where && state.startsWith('23'))
      return (await this.concernsRow(error, row, shape)) ? refusal : hold(error, shape);
    if (state.startsWith('54') && !error.where) return refusal;
    const badCell = error.table ? undefined : await findBadCell(this.sql, row, shape);
    if (badCell) return badCell;

    const isPolicy = error.routine === 'ExecWithCheckOptions';
    // A missing function, table or right is the table's fault, even if only some rows come upon it.
    if (state.startsWith('42') && !isPolicy && !isRaised(error)) return hold(error, shape);
    if (!(await this.history.tableWorks(row, error, shape))) return hold(error, shape);
    try {
      // The table may work only because it was mended a moment ago.
      return await writeAgain();
    } catch (again) {
      if (!mayBeOneRow(again)) throw again;
      // Any other error, such as a trigger's plain RAISE, is retried before it makes a dead letter.
      return isAboutData || isPolicy || state.startsWith('42') ? refusal : error;
    }
  }

  private async concernsRow(error: DatabaseError, row: Row, shape: TableShape): Promise<boolean> {
    const key = [
      error.schema,
      error.table,
      error.constraint,
      error.column,
      filledOf(row).join(),
    ].join('\0');
    const concerns =
      this.constraints.get(key) ?? (await readsFilledColumn(this.sql, error, row, shape));
    this.constraints.set(key, concerns, { noUpdateTTL: true });
    return concerns;
  }
}

function isRaised({ routine }: DatabaseError): boolean {
  return routine === 'exec_stmt_raise';
}

/** The reason is logged, so it leaves out whatever may quote the row. The held message has it all. */
function hold(
  error: DatabaseError,
  { table }: TableShape,
  options = { mayBeMessage: true },
): Error {
  const state = `SQLSTATE ${error.code ?? ''}`;
  const namesOnly = /^(23|42|2200H)/.test(error.code ?? '');
  const text = namesOnly ? error.message : error.message.replace(/".*"/s, '"…"');
  const place = /(?:^|\n)(PL\/pgSQL function .*)$/.exec(error.where ?? '')?.[1];
  const reason = state + (isRaised(error) ? '' : `: ${text}`) + (place ? `, in ${place}` : '');
  return new TargetDownError(`The table ${table} refuses rows: ${reason}`, {
    ...options,
    detail: `${state}: ${error.message}`,
  });
}
