import { escapeIdentifier } from 'pg';
import type { Sql } from '../../platform/database/database';

/** In `pg_trigger.tgtype`. */
const BEFORE_BIT = 2;
const INSERT_BIT = 4;

/** One column of a table as the catalogue has it, with the facts of the table on each. */
export interface Attribute {
  /** Quoted as SQL needs it. */
  table: string;
  signature: string;
  takesRows: boolean;
  /** The table, or a partition of it, that a crash would empty. */
  unlogged: string | null;
  /** Row-level security applies to this account, and no policy lets it insert. */
  lacksPolicy: boolean;
  /** It has a trigger that runs once the row is in, and so after its unique keys are checked. */
  hasAfterTrigger: boolean;
  name: string;
  typeId: number;
  modifier: number;
  /** As it was declared, such as `numeric(10,2)`. */
  declared: string;
  /** Under any domains, and without a length: a cast to `varchar(5)` would cut silently. */
  castTo: string;
  notNull: boolean;
  hasDefault: boolean;
  isGenerated: boolean;
  mayInsert: boolean;
}

/** SQL for a text that changes whenever a column of the table is added, dropped or retyped. */
export function signatureOf(tableId: string): string {
  return `(SELECT array_agg(ARRAY[atttypid::bigint, atttypmod] ORDER BY attnum)::text
           FROM pg_attribute WHERE attrelid = ${tableId} AND attnum > 0)`;
}

/**
 * A name is tried as it is written, and then in lower case, as SQL would fold it. The schema `dlc` is
 * tried last: for a login named dlc it leads the search path, and has its own `jobs` and `audit`.
 * Off the path it is tried only for `sales`, which is created there if the path names no schema.
 */
export function attributesOf(sql: Sql, name: string): Promise<Attribute[]> {
  const parts = name.split('.').map(escapeIdentifier);
  return sql.query(
    `WITH RECURSIVE found AS (
       SELECT to_regclass(prefix || spelling)::oid AS id
       FROM unnest(ARRAY[$1, lower($1)]) WITH ORDINALITY AS spellings(spelling, first),
            unnest(array_remove(current_schemas(false), 'dlc') || 'dlc'::name) WITH ORDINALITY AS schemas(schema, second),
            LATERAL (SELECT CASE WHEN $2 THEN '' ELSE quote_ident(schema) || '.' END AS prefix) prefixed
       WHERE to_regclass(prefix || spelling) IS NOT NULL
         AND ($2 OR schema <> 'dlc' OR spelling = '"sales"' OR 'dlc' = ANY (current_schemas(false)))
       ORDER BY first, second LIMIT 1
     ), family AS (
       SELECT id FROM found
       UNION ALL SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = id
       JOIN pg_class ON oid = inhrelid AND relispartition
     ), facts AS MATERIALIZED (
       SELECT id::regclass::text AS table, ${signatureOf('id')} AS signature,
              pg_relation_is_updatable(id, true) & 8 > 0 AS "takesRows",
              (SELECT min(oid::regclass::text) FROM pg_class WHERE relpersistence = 'u' AND relkind = 'r'
               AND oid = ANY (ARRAY(SELECT id FROM family))) AS unlogged,
              EXISTS (SELECT FROM pg_trigger WHERE tgrelid IN (SELECT id FROM family)
                      AND NOT tgisinternal AND tgtype & ${BEFORE_BIT | INSERT_BIT} = ${INSERT_BIT}) AS "hasAfterTrigger",
              row_security_active(id) AND NOT EXISTS (
                SELECT FROM pg_policy, unnest(polroles) role
                WHERE polrelid = id AND polpermissive AND polcmd IN ('a', '*')
                  AND CASE WHEN role = 0 THEN true ELSE pg_has_role(role, 'USAGE') END) AS "lacksPolicy"
       FROM found
     ), attribute AS (
       SELECT attrelid, attnum, atttypid AS type,
              attnotnull AS not_null, atthasdef OR attidentity <> '' AS has_default
       FROM pg_attribute WHERE attrelid = (SELECT id FROM found) AND attnum > 0 AND NOT attisdropped
       UNION ALL
       SELECT attrelid, attnum, typbasetype, not_null OR typnotnull, has_default OR typdefault IS NOT NULL
       FROM attribute JOIN pg_type ON oid = type AND typtype = 'd'
     )
     SELECT facts.*, attname AS name, atttypid AS "typeId", atttypmod AS modifier,
            format_type(atttypid, atttypmod) AS declared, format_type(type, -1) AS "castTo",
            not_null AS "notNull", has_default AS "hasDefault",
            attgenerated <> '' OR attidentity = 'a' AS "isGenerated",
            has_column_privilege(attrelid, attnum, 'INSERT') AS "mayInsert"
     FROM facts, attribute JOIN pg_attribute USING (attrelid, attnum) JOIN pg_type ON oid = type AND typtype <> 'd'
     ORDER BY attnum`,
    [parts.join('.'), parts.length > 1],
  );
}
