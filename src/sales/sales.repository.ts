import { Injectable } from '@nestjs/common';
import { Repository } from 'typeorm';
import { Database } from '../database/database';
import type { Outcome } from '../delivery/batch';
import { Table } from '../targets/table';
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
      this.database,
      SALES_EVENTS.queue,
      tableName,
      columns.filter(({ isGenerated }) => !isGenerated).map(({ databaseName }) => databaseName),
    );
    return this.table.write(
      sales.map(({ key, itemName, price }) => ({ key, cells: [itemName, price] })),
    );
  }
}
