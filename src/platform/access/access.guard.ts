import {
  applyDecorators,
  Controller,
  createParamDecorator,
  ForbiddenException,
  Injectable,
  SetMetadata,
  UseFilters,
  UseGuards,
  type CanActivate,
  type ExecutionContext,
} from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import type { Role } from '../config/schema';
import { Settings } from '../config/settings';
import { requestOf, type Request } from '../http/input';
import { ProblemFilter } from '../http/problem';
import { Callers, type Caller } from './callers';

const NEEDED_ROLE = Symbol('needed role');
const admitted = new WeakMap<Request, Caller>();

/** `reader` is every role, and also takes the token as a password, for a page opened in a browser. */
type Audience = Role | 'every role' | 'reader' | 'anyone';

/** Who may call a route, besides an operator. A route that does not say is for operators alone. */
export function Allow(role: Audience): MethodDecorator & ClassDecorator {
  return SetMetadata(NEEDED_ROLE, role);
}

export const Who = createParamDecorator((_: unknown, context) => admitted.get(requestOf(context)));

@Injectable()
class AccessGuard implements CanActivate {
  private readonly callers: Callers;

  constructor(
    settings: Settings,
    private readonly reflector: Reflector,
  ) {
    this.callers = new Callers(settings);
  }

  canActivate(context: ExecutionContext): boolean {
    const request = requestOf(context);
    const needed =
      this.reflector.getAllAndOverride<Audience | undefined>(NEEDED_ROLE, [
        context.getHandler(),
        context.getClass(),
      ]) ?? 'operator';
    if (this.callers.needTokens && needed === 'anyone') return true;

    const caller = this.callers.identify(request, needed === 'reader');
    if (
      !['anyone', 'every role', 'reader', caller.role].includes(needed) &&
      caller.role !== 'operator'
    ) {
      throw new ForbiddenException(
        `This needs the role ${needed}, and "${caller.name}" is a ${caller.role}`,
      );
    }
    admitted.set(request, caller);
    return true;
  }
}

/** A controller that brings its own guard and errors, so it is as safe in a host as in the service. */
export function GuardedController(path: string): ClassDecorator {
  return applyDecorators(Controller(path), UseGuards(AccessGuard), UseFilters(ProblemFilter));
}
