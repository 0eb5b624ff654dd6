import { Injectable, Module } from '@nestjs/common';
import { TypeOrmModule } from '@nestjs/typeorm';
import { DataSource } from 'typeorm';
import { SaleEntity } from '../../src/sales/sale.entity';
import { fingerprint, type SaleMessage } from './sale';
import { DATABASE_URL, QUEUE } from './settings';

const INSERT_RECEIPT = `
  INSERT INTO dlc.receipts (queue, message_id, fingerprint)
  VALUES ('${QUEUE}', $1, ${fingerprint('$2::text', '$3::text')})
  ON CONFLICT DO NOTHING RETURNING 1`;

/** How both stock Nest peers store a sale. */
@Injectable()
export class StockSales {
  constructor(private readonly source: DataSource) {}

  record(id: unknown, { sale: { itemName, price } }: SaleMessage) {
    return this.source.transaction(async (manager) => {
      const receipts = await manager.query<unknown[]>(INSERT_RECEIPT, [id, itemName, price]);
      if (receipts.length > 0) await manager.getRepository(SaleEntity).save({ itemName, price });
      return { itemName, price };
    });
  }
}

@Module({
  imports: [TypeOrmModule.forRoot({ type: 'postgres', url: DATABASE_URL, entities: [SaleEntity] })],
  providers: [StockSales],
  exports: [StockSales],
})
export class StockSalesModule {}
