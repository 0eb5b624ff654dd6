import { Catch, Controller, UseFilters, type RpcExceptionFilter } from '@nestjs/common';
import { Ctx, MessagePattern, Payload } from '@nestjs/microservices';
import { throwError, type Observable } from 'rxjs';
import type { Json } from '../message/content/json';
import { saleOf, type Sale } from './read-sale';
import type { RpcContext } from './sales-rpc.server';
import { SalesService } from './sales.service';

/** Nest would log the error, payload and all, and hand the server a bare "Internal server error". */
@Catch()
class PassErrorOn implements RpcExceptionFilter {
  catch(error: unknown): Observable<never> {
    return throwError(() => error);
  }
}

@Controller()
@UseFilters(PassErrorOn)
export class SalesRpcController {
  constructor(private readonly sales: SalesService) {}

  @MessagePattern('sales.record')
  record(@Payload() message: Json, @Ctx() { key }: RpcContext): Promise<Sale> {
    return this.sales.record(saleOf(message), key);
  }
}
