import { hash } from 'node:crypto';
import {
  applyDecorators,
  Controller,
  createParamDecorator,
  ForbiddenException,
  Injectable,
  SetMetadata,
  UnauthorizedException,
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
import { isFromAnotherSite } from './loopback';

export interface Caller {
  name: string;
  role: Role;
}

const LOCAL_CALLER: Caller = { name: 'local', role: 'operator' };
const NEEDED_ROLE = Symbol('needed role');
const callers = new WeakMap<Request, Caller>();

/** Who may call a route, besides an operator. A route that does not say is for operators alone. */
export function Allow(role: Role | 'anyone'): MethodDecorator & ClassDecorator {
  return SetMetadata(NEEDED_ROLE, role);
}

export const Who = createParamDecorator((_: unknown, context) => callers.get(requestOf(context)));

@Injectable()
export class AccessGuard implements CanActivate {
  /** Keyed by digest, so the time that a look-up takes says nothing about a token. */
  private readonly byDigest = new Map<string, Caller>();

  constructor(
    { token, config }: Settings,
    private readonly reflector: Reflector,
  ) {
    if (token) this.byDigest.set(hash('sha256', token), { name: 'DLC_TOKEN', role: 'operator' });
    for (const { token, name, role } of config.access.tokens) {
      this.byDigest.set(hash('sha256', token), { name, role });
    }
  }

  canActivate(context: ExecutionContext): boolean {
    const request = requestOf(context);
    const needed =
      this.reflector.getAllAndOverride<Role | 'anyone' | undefined>(NEEDED_ROLE, [
        context.getHandler(),
        context.getClass(),
      ]) ?? 'operator';
    const needsTokens = this.byDigest.size > 0;
    if (needsTokens && needed === 'anyone') return true;

    const caller = needsTokens ? this.bearerOf(request) : localCallerOf(request);
    if (caller.role !== 'operator' && caller.role !== needed) {
      throw new ForbiddenException(
        `This needs the role ${needed}, and "${caller.name}" is a ${caller.role}`,
      );
    }
    callers.set(request, caller);
    return true;
  }

  private bearerOf({ headers }: Request): Caller {
    const token = /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
    if (!token) throw new UnauthorizedException('Send a token, as "Authorization: Bearer TOKEN"');
    const caller = this.byDigest.get(hash('sha256', token));
    if (!caller) throw new UnauthorizedException('The token is not one of this service');
    return caller;
  }
}

function localCallerOf({ method, headers }: Request): Caller {
  if (!isFromAnotherSite(method, headers)) return LOCAL_CALLER;
  throw new ForbiddenException(
    'Without a token, only this machine may call, and no other web site. Set DLC_TOKEN',
  );
}

/** A controller that brings its own guard and errors, so it is as safe in a host as in the service. */
export function GuardedController(path: string): ClassDecorator {
  return applyDecorators(Controller(path), UseGuards(AccessGuard), UseFilters(ProblemFilter));
}
