import { Get, Header } from '@nestjs/common';
import { Allow, GuardedController } from '../platform/access/access.guard';
import { Operation } from '../platform/http/describe';
import { verdictSchema, type Verdict } from './api';
import { Inquiry } from './verdict/inquiry';
import { verdictOn } from './verdict/verdict';

@GuardedController('api/status')
export class StatusController {
  constructor(private readonly inquiry: Inquiry) {}

  @Get()
  @Allow('viewer')
  @Header('Cache-Control', 'no-store')
  @Operation('What is wrong, since when, whose fault it is and what to do', verdictSchema)
  async show(): Promise<Verdict> {
    return verdictOn(await this.inquiry.gather());
  }
}
