import { Column, Entity, PrimaryGeneratedColumn } from 'typeorm';

@Entity('sales')
export class SaleEntity {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' })
  id!: string;

  /** Lower case in PostgreSQL, so that `SELECT itemName` works unquoted. */
  @Column('text', { name: 'itemname' })
  itemName!: string;

  @Column('numeric')
  price!: string;
}
