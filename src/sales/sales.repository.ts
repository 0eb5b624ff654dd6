import { Injectable } from '@nestjs/common';
import { Repository } from 'typeorm';
import { Database } from '../database/database';
import { prepareThenWrite, type Outcome } from '../delivery/batch';
import { cellOf } from '../targets/cell';
import { Table } from '../targets/table';
import { MisfitError, type Column } from '../targets/table-shape';
import type { Sale } from './read-sale';
import { SaleEntity } from './sale.entity';
import { SALES_EVENTS } from './sales-queues';

export interface KeyedSale extends Sale {
  /** The message id or `Idempotency-Key`. It is one and the same on every way in. */
  key: string;
}

@Injectable()
export class SalesRepository extends Repository<SaleEntity> {
  private table: Table | undefined;

  constructor(private readonly database: Database) {
    super(SaleEntity, database.manager);
  }

  /** One statement for the batch, where `save` would spend three round trips on each sale. */
  async insertOnce(sales: KeyedSale[]): Promise<Outcome[]> {
    // The entity's metadata is built when the database is first reached.
    this.database.assertOpen();
    const { tableName, columns } = this.metadata;
    this.table ??= new Table(
      this.database.forTargets,
      SALES_EVENTS.queue,
      tableName,
      columns.filter(({ isGenerated }) => !isGenerated).map(({ databaseName }) => databaseName),
    );
    const { table } = this;
    const [, priceColumn] = (await table.shape()).columns as [Column, Column];
    const priceCell = priceCellFor(priceColumn);
    return prepareThenWrite(
      sales,
      ({ key, itemName, price }) => ({ key, cells: [itemName, priceCell(price)] }),
      (rows) => table.write(rows),
    );
  }
}

/** A table that was there before us may have a narrower type, which must not round in silence. */
function priceCellFor(column: Column): (price: string) => string {
  if (column.type === 'numeric' && column.scale === null) return (price) => price;
  if (!/^(real|double)/.test(column.type)) return (price) => cellOf(price, column, 'sale.price');
  throw new MisfitError(
    `The price in the table sales is a ${column.type}, which rounds`,
    'ALTER TABLE sales ALTER price TYPE numeric',
  );
}
