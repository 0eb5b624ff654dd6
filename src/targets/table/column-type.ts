import type { Sql } from '../../platform/database/database';

/** A type with its domains taken off, down to the parts that hold values. */
export type ColumnType = ScalarType | ArrayType | RangeType | CompositeType;

export interface ScalarType {
  kind: 'scalar';
  /** As the catalogue spells it, such as `int4` or `timestamptz`. Every enum is `enum`. */
  name: string;
  /** PostgreSQL's code for the `(10,2)` of `numeric(10,2)`, or -1. For `money`, its decimals. */
  modifier: number;
  /** What `lc_monetary` makes the decimal mark of `money`. */
  decimalMark?: string;
}

export interface ArrayType {
  kind: 'array';
  element: ColumnType;
  delimiter: string;
}

export interface RangeType {
  kind: 'range' | 'multirange';
  bound: ColumnType;
}

export interface CompositeType {
  kind: 'composite';
  fields: { name: string; type: ColumnType }[];
}

/** A type as a column, a field or a domain uses it. */
export interface TypeUse {
  id: number;
  modifier: number;
}

interface TypeRow {
  id: number;
  name: string;
  kind: 'array' | 'b' | 'c' | 'd' | 'e' | 'm' | 'p' | 'r';
  delimiter: string;
  /** The fields of a composite, or the one type that a domain, an array or a range is made of. */
  parts: (TypeUse & { name: string })[] | null;
  /** For `money`, how 1.5 is printed and how many decimals are kept. */
  money: [sample: string, decimals: number] | null;
}

// The multirange's column is read through JSON, as PostgreSQL has it only from version 14.
const PARTS = `
  SELECT 0 AS place, '' AS name, typbasetype AS id, typtypmod AS modifier WHERE typtype = 'd'
  UNION ALL SELECT 0, '', typelem, -1 WHERE typinput = 'array_in'::regproc
  UNION ALL SELECT 0, '', rngsubtype, -1 FROM pg_range range
    WHERE typtype IN ('r', 'm') AND pg_type.oid IN (rngtypid, (to_jsonb(range)->>'rngmultitypid')::oid)
  UNION ALL SELECT attnum, attname::text, atttypid, atttypmod FROM pg_attribute
    WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped`;

/** Reads these types and all that they are made of. The result describes any use of one. */
export async function readTypes(sql: Sql, ids: number[]): Promise<(use: TypeUse) => ColumnType> {
  const rows = await sql.query<TypeRow>(
    `WITH RECURSIVE reached(oid) AS (
       SELECT unnest($1::oid[])
       UNION SELECT part.id FROM reached JOIN pg_type USING (oid), LATERAL (${PARTS}) part
     )
     SELECT oid AS id, typname AS name, typdelim AS delimiter,
            CASE WHEN typinput = 'array_in'::regproc THEN 'array' ELSE typtype::text END AS kind,
            (SELECT json_agg(json_build_object('name', name, 'id', id::bigint, 'modifier', modifier) ORDER BY place)
             FROM (${PARTS}) part) AS parts,
            CASE WHEN oid = 'money'::regtype
                 THEN json_build_array(1.5::money::text, scale(0::money::numeric)) END AS money
     FROM reached JOIN pg_type USING (oid)`,
    [ids],
  );
  const byId = new Map(rows.map((row) => [row.id, row]));

  const describe = ({ id, modifier }: TypeUse): ColumnType => {
    const row = byId.get(id);
    if (!row) throw new Error(`The type ${id} was dropped while its table was being read`);
    const { kind, name, delimiter, parts, money } = row;
    // The modifier of varchar(3)[] is that of its elements.
    const inner = (): ColumnType => {
      const part = parts?.[0] as TypeUse;
      return describe({ id: part.id, modifier: Math.max(modifier, part.modifier) });
    };

    if (kind === 'd') return inner();
    if (kind === 'array') return { kind, element: inner(), delimiter };
    if (kind === 'r') return { kind: 'range', bound: inner() };
    if (kind === 'm') return { kind: 'multirange', bound: inner() };
    if (kind === 'c') {
      const fields = (parts ?? []).map((part) => ({ name: part.name, type: describe(part) }));
      return { kind: 'composite', fields };
    }
    if (!money) return { kind: 'scalar', name: kind === 'e' ? 'enum' : name, modifier };
    return { kind: 'scalar', name, modifier: money[1], decimalMark: /1(.)5/.exec(money[0])?.[1] };
  };
  return describe;
}

/** What an array or a range is made of in the end, or the type itself. */
export function innermostOf(type: ColumnType): ScalarType | CompositeType {
  if (type.kind === 'scalar' || type.kind === 'composite') return type;
  return innermostOf(type.kind === 'array' ? type.element : type.bound);
}

/** The name of a type that has no parts. */
export function scalarNameOf(type: ColumnType): string {
  return type.kind === 'scalar' ? type.name : '';
}
