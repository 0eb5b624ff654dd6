import type { Sql } from '../database/database';
import { TargetDownError } from '../policy/errors';

export interface Column {
  name: string;
  /** Under any domains, and without a length: a cast to `varchar(5)` would cut silently. */
  type: string;
  isArray: boolean;
  /** The decimals that a `numeric(p,s)` keeps. */
  scale: number | null;
  notNull: boolean;
  hasDefault: boolean;
}

export interface TableShape {
  /** Quoted as SQL needs it. */
  table: string;
  /** Those that were asked for, in that order. */
  columns: Column[];
}

interface Attribute extends Column {
  table: string;
  takesRows: boolean;
  isUnlogged: boolean;
  isGenerated: boolean;
  mayInsert: boolean;
}

/** The table cannot take the mapping. That is nobody's message's fault, so they are all held. */
export class MisfitError extends TargetDownError {
  constructor(
    readonly problem: string,
    readonly fix: string,
  ) {
    super(`${problem}; ${fix}`);
  }
}

/** Looks a table up, and checks that rows with just these columns can go into it. */
export async function inspectTable(sql: Sql, name: string, wanted: string[]): Promise<TableShape> {
  const attributes = await attributesOf(sql, name);
  const table = attributes[0]?.table;
  if (table === undefined) {
    throw new MisfitError(`The table "${name}" does not exist`, 'create it, or correct its name');
  }
  const misfit = (problem: string, fix: string): MisfitError =>
    new MisfitError(`The table ${table} ${problem}`, fix);

  if (!attributes[0]?.takesRows) throw misfit('takes no inserts', 'name a table');
  if (attributes[0].isUnlogged)
    throw misfit('is unlogged, so a crash would empty it', `ALTER TABLE ${table} SET LOGGED`);

  const columns = wanted.map((column) => {
    const found =
      attributes.find(({ name }) => name === column) ??
      attributes.find(({ name }) => name.toLowerCase() === column.toLowerCase());
    if (!found)
      throw misfit(
        `has no column "${column}"`,
        `map one of ${attributes.map(({ name }) => name).join(', ')}`,
      );
    if (found.isGenerated)
      throw misfit(`generates its column "${column}"`, 'leave that out of the mapping');
    if (!found.mayInsert)
      throw misfit(`may not be written by this account`, `GRANT INSERT ON ${table}`);
    return found;
  });
  if (new Set(columns).size < columns.length)
    throw misfit('has a column that is mapped twice', 'map it once');
  const unfilled = attributes.find(
    (column) => column.notNull && !column.hasDefault && !columns.includes(column),
  );
  if (unfilled)
    throw misfit(`needs a value for "${unfilled.name}"`, 'map that column, or give it a default');
  return { table, columns };
}

/** A name is tried as it is written, and then in lower case, as SQL would fold it. */
function attributesOf(sql: Sql, name: string): Promise<Attribute[]> {
  const quoted = name
    .split('.')
    .map((part) => `"${part.replaceAll('"', '""')}"`)
    .join('.');
  return sql.query(
    `WITH RECURSIVE attribute AS (
       SELECT attrelid, attnum, atttypid AS type, atttypmod AS modifier,
              attnotnull AS not_null, atthasdef OR attidentity <> '' AS has_default
       FROM pg_attribute
       WHERE attrelid = coalesce(to_regclass($1), to_regclass(lower($1))) AND attnum > 0 AND NOT attisdropped
       UNION ALL
       SELECT attrelid, attnum, typbasetype, greatest(modifier, typtypmod),
              not_null OR typnotnull, has_default OR typdefault IS NOT NULL
       FROM attribute JOIN pg_type ON oid = type AND typtype = 'd'
     )
     SELECT attrelid::regclass::text AS table, attname AS name, format_type(type, -1) AS type,
            typcategory = 'A' AS "isArray", not_null AS "notNull", has_default AS "hasDefault",
            CASE WHEN 'numeric'::regtype IN (type, typelem) AND modifier >= 0
                 THEN (((modifier - 4) & 2047) # 1024) - 1024 END AS scale,
            pg_relation_is_updatable(attrelid, true) & 8 > 0 AS "takesRows",
            (SELECT relpersistence = 'u' FROM pg_class WHERE oid = attrelid) AS "isUnlogged",
            attgenerated <> '' OR attidentity = 'a' AS "isGenerated",
            has_column_privilege(attrelid, attnum, 'INSERT') AS "mayInsert"
     FROM attribute JOIN pg_attribute USING (attrelid, attnum) JOIN pg_type ON oid = type AND typtype <> 'd'
     ORDER BY attnum`,
    [quoted],
  );
}
