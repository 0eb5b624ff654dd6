import {
  Injectable,
  type CallHandler,
  type ExecutionContext,
  type NestInterceptor,
} from '@nestjs/common';
import { defer, lastValueFrom, type Observable } from 'rxjs';
import type { Pipeline } from '../../delivery/batch';
import { CrashWatch } from './crash-watch';

@Injectable()
export class CrashInterceptor implements NestInterceptor {
  constructor(private readonly watch: CrashWatch) {}

  intercept(context: ExecutionContext, next: CallHandler<unknown>): Observable<unknown> {
    const [, [delivery]] = context.getArgs<Parameters<Pipeline>>();
    if (!delivery) return next.handle();
    return defer(() =>
      this.watch.run(delivery.message, delivery.wasRedelivered, () => lastValueFrom(next.handle())),
    );
  }
}
