import { escapeIdentifier } from 'pg';
import type { Conversion, TableTargetConfig } from '../../platform/config/schema';
import type { Sql } from '../../platform/database/database';
import { TargetDownError } from '../../policy/errors';
import { canConvert, TEXT_TYPES } from './cell';
import { readTypes, scalarNameOf, type ColumnType } from './column-type';
import { attributesOf, type Attribute } from './table-attributes';

/** A column that rows will fill. */
export interface Wanted {
  name: string;
  as?: Conversion;
  /** What its values always are, where the mapping is built in and only the table can be mended. */
  holds?: keyof typeof TYPES_THAT_HOLD;
}

export interface Column extends Pick<
  Attribute,
  'name' | 'declared' | 'castTo' | 'notNull' | 'hasDefault'
> {
  type: ColumnType;
}

export interface TableShape {
  /** Quoted as SQL needs it. */
  table: string;
  signature: string;
  hasAfterTrigger: boolean;
  /** Those that were asked for, in that order. */
  columns: Column[];
}

/** A float is not among them, as it would round. */
const TYPES_THAT_HOLD = {
  text: [...TEXT_TYPES, 'enum'],
  numeric: [...TEXT_TYPES, 'numeric', 'money', 'int2', 'int4', 'int8'],
};

export const SALES_COLUMNS: Wanted[] = [
  { name: 'itemname', holds: 'text' },
  { name: 'price', holds: 'numeric' },
];

export function wantedBy({ columns }: TableTargetConfig): Wanted[] {
  return Object.entries(columns).map(([name, { as }]) => ({ name, as }));
}

/** The table does not fit the mapping. No message is at fault, so they are all held. */
export class MisfitError extends TargetDownError {
  constructor(
    readonly problem: string,
    readonly fix: string,
  ) {
    super(`${problem}; ${fix}`);
  }
}

/** Looks a table up, and checks that rows with just these columns can go into it. */
export async function inspectTable(sql: Sql, name: string, wanted: Wanted[]): Promise<TableShape> {
  const attributes = await attributesOf(sql, name);
  const [facts] = attributes;
  if (!facts)
    throw new MisfitError(`The table "${name}" does not exist`, 'create it, or correct its name');
  const { table, signature, hasAfterTrigger, unlogged } = facts;

  if (!facts.takesRows) throw misfit(table, 'takes no inserts', 'name a table');
  if (unlogged)
    throw misfit(
      unlogged,
      'is unlogged, so a crash would empty it',
      `ALTER TABLE ${unlogged} SET LOGGED`,
    );
  if (facts.lacksPolicy) {
    throw misfit(
      table,
      'has row-level security, and no policy lets this account insert',
      `CREATE POLICY dlc_insert ON ${table} FOR INSERT TO the account WITH CHECK (true)`,
    );
  }

  const describe = await readTypes(
    sql,
    attributes.map(({ typeId }) => typeId),
  );
  const columns = wanted.map((column): Column => {
    const found = findColumn(table, attributes, column);
    const type = describe({ id: found.typeId, modifier: found.modifier });
    checkType(found, type, column);
    return { ...found, type };
  });
  const filled = new Set(columns.map(({ name }) => name));
  if (filled.size < columns.length)
    throw misfit(table, 'has a column that is mapped twice', 'map it once');

  const unfilled = attributes.find(
    ({ name, notNull, hasDefault }) => notNull && !hasDefault && !filled.has(name),
  );
  if (unfilled) {
    const fix = wanted.some(({ holds }) => holds)
      ? `give it a default, or: ALTER TABLE ${table} ALTER ${escapeIdentifier(unfilled.name)} DROP NOT NULL`
      : 'map that column, or give it a default';
    throw misfit(table, `needs a value for "${unfilled.name}"`, fix);
  }
  return { table, signature, hasAfterTrigger, columns };
}

function findColumn(table: string, attributes: Attribute[], { name, holds }: Wanted): Attribute {
  const alike = attributes.filter((column) => column.name.toLowerCase() === name.toLowerCase());
  const found = alike.length === 1 ? alike[0] : alike.find((column) => column.name === name);
  if (!found) {
    const fix = holds
      ? `ALTER TABLE ${table} ADD ${name} ${holds}`
      : `map one of ${attributes.map((column) => column.name).join(', ')}`;
    throw misfit(table, `has no column "${name}"`, fix);
  }
  if (found.isGenerated) {
    const fix = holds
      ? `ALTER TABLE ${table} ALTER ${escapeIdentifier(found.name)} DROP EXPRESSION`
      : 'leave that out of the mapping';
    throw misfit(table, `generates its column "${name}"`, fix);
  }
  if (!found.mayInsert)
    throw misfit(table, 'may not be written by this account', `GRANT INSERT ON ${table}`);
  return found;
}

function checkType(
  { table, name, declared }: Attribute,
  type: ColumnType,
  { as, holds }: Wanted,
): void {
  const problem = `keeps "${name}" as ${declared}`;
  if (as && !canConvert(as, type))
    throw misfit(table, `${problem}, which "as: ${as}" cannot make`, 'correct or remove that "as"');
  if (holds && !TYPES_THAT_HOLD[holds].includes(scalarNameOf(type))) {
    const column = escapeIdentifier(name);
    throw misfit(
      table,
      `${problem}, which would round or refuse its values`,
      `ALTER TABLE ${table} ALTER ${column} TYPE ${holds} USING ${column}::text::${holds}`,
    );
  }
}

function misfit(table: string, problem: string, fix: string): MisfitError {
  return new MisfitError(`The table ${table} ${problem}`, fix);
}
