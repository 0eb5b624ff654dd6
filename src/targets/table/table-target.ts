import { prepareThenWrite, type Outcome } from '../../delivery/batch';
import {
  describeJson,
  MAX_JSON_BYTES,
  parseJson,
  valueAt,
  type Json,
} from '../../message/content/json';
import { messageKey } from '../../message/content/message-key';
import { textOf } from '../../message/content/text';
import { contentOfMessage, type Message } from '../../message/message';
import type { TableTargetConfig } from '../../platform/config/schema';
import type { TargetSql } from '../../platform/database/database';
import { BadMessageError } from '../../policy/errors';
import { cellOf, type CellSource } from './cell';
import { legacyCellOf } from './legacy-cell';
import { MappedPath } from './mapped-path';
import type { Cell, Row } from './row';
import { Table } from './table';
import { wantedBy, type Column } from './table-shape';

interface Parsed {
  key: string;
  json: Json;
}

/** Makes a row of each JSON message, with columns mapped from paths in it. */
export class TableTarget {
  readonly table: Table;
  private readonly mapping: { path: MappedPath; source: CellSource }[];

  constructor(sql: TargetSql, queue: string, config: TableTargetConfig) {
    this.table = new Table(sql, queue, config.name, wantedBy(config));
    const columns = Object.values(config.columns);
    const allPaths = columns.map(({ path }) => path);
    this.mapping = columns.map(({ path: steps, as, round }) => {
      const path = new MappedPath(steps, allPaths);
      return { path, source: { path: path.name, as, round } };
    });
  }

  write(messages: Message[]): Promise<Outcome[]> {
    return prepareThenWrite(messages, parse, (parsed) =>
      this.table.write(
        parsed,
        (item, columns) => this.rowOf(item, columns),
        (item, columns) => this.legacyRowOf(item, columns),
      ),
    );
  }

  private rowOf({ key, json }: Parsed, columns: Column[]): Row {
    const values = this.mapping.map(({ path }) => path.valueIn(json));
    // Such a row would be all NULL: the message lost, and reported as delivered.
    if (values.every((value) => value === undefined)) {
      const names = this.mapping.map(({ path }) => path.name).join(', ');
      throw new BadMessageError(
        `The message is ${describeJson(json)}, with none of the mapped paths: ${names}`,
      );
    }

    const cells = this.mapping.map(({ source }, index): Cell => {
      const [value, column] = [values[index], columns[index] as Column];
      if (value !== undefined && value !== null) return cellOf(value, column, source);
      if (value === undefined && column.hasDefault) return undefined;
      if (!column.notNull) return null;
      throw new BadMessageError(
        `${source.path} is ${value === null ? 'null' : 'missing'}, and the column "${column.name}" needs a value`,
      );
    });
    return { key, cells };
  }

  /** Version 0.1.0 found a key only by its exact spelling. */
  private legacyRowOf({ key, json }: Parsed, columns: Column[]): Row {
    const cells = this.mapping.map(({ path }, index) =>
      legacyCellOf(valueAt(json, path.steps), columns[index] as Column),
    );
    return { key, cells };
  }
}

function parse(message: Message): Parsed {
  const json = parseJson(textOf(contentOfMessage(message), MAX_JSON_BYTES));
  return { key: messageKey(message.id), json };
}
