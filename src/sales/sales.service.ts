import { Injectable } from '@nestjs/common';
import type { Outcome } from '../delivery/batch';
import { Coalescer } from '../platform/concurrency/coalescer';
import type { Sale } from './read-sale';
import { SalesRepository, type KeyedSale } from './sales.repository';

@Injectable()
export class SalesService {
  private readonly singles = new Coalescer((sales: KeyedSale[]) => this.recordAll(sales), {
    size: 500,
    concurrency: 2,
  });

  constructor(private readonly sales: SalesRepository) {}

  /** Resolves after the commit, with an outcome for each sale. */
  recordAll(sales: KeyedSale[]): Promise<Outcome[]> {
    return this.sales.insertOnce(sales);
  }

  /** Resolves after the commit, which it shares with the calls made at the same time. */
  async record({ itemName, price }: Sale, key: string): Promise<Sale> {
    const error = await this.singles.add({ key, itemName, price });
    if (error) throw error;
    return { itemName, price };
  }
}
