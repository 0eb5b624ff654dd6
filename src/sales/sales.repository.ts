import { Injectable } from '@nestjs/common';
import { Repository } from 'typeorm';
import { Database } from '../database/database';
import type { Outcome } from '../delivery/batch';
import { OnceWriter } from '../targets/once-writer';
import type { Sale } from './read-sale';
import { SaleEntity } from './sale.entity';
import { SALES_EVENTS } from './sales-queues';

export interface KeyedSale extends Sale {
  /** The message id or `Idempotency-Key`. It is one and the same on every way in. */
  key: string;
}

@Injectable()
export class SalesRepository extends Repository<SaleEntity> {
  private writer: OnceWriter | undefined;

  constructor(private readonly database: Database) {
    super(SaleEntity, database.manager);
  }

  /** One statement for the batch, where `save` would spend three round trips on each sale. */
  async insertOnce(sales: KeyedSale[]): Promise<Outcome[]> {
    this.database.assertOpen();
    this.writer ??= new OnceWriter(this.database, {
      queue: SALES_EVENTS.queue,
      table: this.metadata.tableName,
      columns: this.metadata.columns
        .filter(({ isGenerated }) => !isGenerated)
        .map(({ databaseName, type }) => ({ name: databaseName, type: String(type) })),
    });
    return this.writer.write(
      sales.map(({ key, itemName, price }) => ({ key, values: [itemName, price] })),
    );
  }
}
