import { Get } from '@nestjs/common';
import { Allow, GuardedController } from '../access/access.guard';
import { Database } from '../database/database';
import { iso } from '../database/parameters';
import { Operation } from '../http/describe';
import { ValidQuery } from '../http/input';
import { pageOf, pageQuerySchema, pageSchema, type Page, type PageQuery } from '../http/page';
import { auditEntrySchema, type AuditEntry } from './api';

@GuardedController('api/audit')
export class AuditController {
  constructor(private readonly database: Database) {}

  @Get()
  @Allow('viewer')
  @Operation('List every change, newest first', pageSchema(auditEntrySchema))
  async list(@ValidQuery(pageQuerySchema) { limit, cursor }: PageQuery): Promise<Page<AuditEntry>> {
    const rows = await this.database.query<AuditEntry>(
      `SELECT id, ${iso('at')} AS at, who, action, subject, details FROM dlc.audit
       WHERE $1::bigint IS NULL OR id < $1 ORDER BY id DESC LIMIT $2`,
      [cursor, limit + 1],
    );
    const [counted] = await this.database.query<{ total: number }>(
      'SELECT count(*)::int AS total FROM dlc.audit',
    );
    return pageOf(rows, limit, counted?.total ?? 0, ({ id }) => id);
  }
}
