import { Get } from '@nestjs/common';
import { Allow, GuardedController } from '../../platform/access/access.guard';
import { Operation } from '../../platform/http/describe';
import { ValidQuery } from '../../platform/http/input';
import { pageSchema, type Page } from '../../platform/http/page';
import { causeSchema, causesQuerySchema, type CauseItem, type CausesQuery } from '../api';
import { Causes } from './causes';

@GuardedController('api/causes')
export class CausesController {
  constructor(private readonly causes: Causes) {}

  @Get()
  @Allow('viewer')
  @Operation(
    'List dead letters grouped by queue and error, largest group first',
    pageSchema(causeSchema),
  )
  list(@ValidQuery(causesQuerySchema) query: CausesQuery): Promise<Page<CauseItem>> {
    return this.causes.list(query);
  }
}
