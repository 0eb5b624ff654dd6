import { contentOfMessage, type Message } from '../broker/message';
import type { TableTargetConfig } from '../config/schema';
import { describeJson, isJsonObject, MAX_JSON_BYTES, parseJson, type Json } from '../content/json';
import { messageKey } from '../content/message-key';
import { textOf } from '../content/text';
import type { Sql } from '../database/database';
import { prepareThenWrite, type Outcome } from '../delivery/batch';
import { BadMessageError } from '../policy/errors';
import { cellOf } from './cell';
import { Table } from './table';
import type { Column } from './table-shape';
import type { Cell, Row } from './write-once';

/** Makes a row of each JSON message, with columns mapped from paths in it. */
export class TableTarget {
  readonly table: Table;
  private readonly paths: { steps: string[]; name: string }[];

  constructor(sql: Sql, queue: string, { name, columns }: TableTargetConfig) {
    this.table = new Table(sql, queue, name, Object.keys(columns));
    this.paths = Object.values(columns).map((steps) => ({ steps, name: steps.join('.') || '$' }));
  }

  async write(messages: Message[]): Promise<Outcome[]> {
    const { columns } = await this.table.shape();
    return prepareThenWrite(
      messages,
      (message) => this.rowOf(message, columns),
      (rows) => this.table.write(rows),
    );
  }

  private rowOf(message: Message, columns: Column[]): Row {
    const json = parseJson(textOf(contentOfMessage(message), MAX_JSON_BYTES));
    const values = this.paths.map(({ steps }) => valueAt(json, steps));
    // Such a row would be all NULL: the message lost, and reported as delivered.
    if (values.every((value) => value === undefined)) {
      const names = this.paths.map(({ name }) => name).join(', ');
      throw new BadMessageError(
        `The message is ${describeJson(json)}, with none of the mapped paths: ${names}`,
      );
    }

    const cells = columns.map((column, index): Cell => {
      const value = values[index];
      const path = this.paths[index]?.name ?? '';
      if (value !== undefined && value !== null) return cellOf(value, column, path);
      if (value === undefined && column.hasDefault) return undefined;
      if (!column.notNull) return null;
      throw new BadMessageError(
        `${path} is ${value === null ? 'null' : 'missing'}, and the column "${column.name}" needs a value`,
      );
    });
    return { key: messageKey(message.id), cells };
  }
}

function valueAt(json: Json, steps: string[]): Json | undefined {
  let value: Json | undefined = json;
  for (const step of steps) {
    if (Array.isArray(value)) value = /^\d+$/.test(step) ? value[Number(step)] : undefined;
    else value = isJsonObject(value) && Object.hasOwn(value, step) ? value[step] : undefined;
  }
  return value;
}
