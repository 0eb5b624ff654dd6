import 'reflect-metadata';
import { MigrationSource } from './src/platform/database/data-source';
import { SALES_TABLES } from './src/sales/sales.module';

// For the TypeORM CLI: `npm run typeorm -- migration:show`. The service migrates by itself.
const url = process.env.DATABASE_URL;
if (!url) throw new Error('Set DATABASE_URL. For the private server, `npm start` prints it.');

export default new MigrationSource(url, SALES_TABLES, 'simple-console');
