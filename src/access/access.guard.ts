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

/** `reader` is every role too, on a page that is opened straight in a browser. */
type Audience = Role | 'every role' | 'reader' | 'anyone';

/** Who may call a route, besides an operator. A route that does not say is for operators alone. */
export function Allow(role: Audience): MethodDecorator & ClassDecorator {
  return SetMetadata(NEEDED_ROLE, role);
}

export const Who = createParamDecorator((_: unknown, context) => callers.get(requestOf(context)));

@Injectable()
class AccessGuard implements CanActivate {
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
      this.reflector.getAllAndOverride<Audience | undefined>(NEEDED_ROLE, [
        context.getHandler(),
        context.getClass(),
      ]) ?? 'operator';
    const needsTokens = this.byDigest.size > 0;
    if (needsTokens && needed === 'anyone') return true;

    const caller = needsTokens
      ? this.bearerOf(request, needed === 'reader')
      : localCallerOf(request);
    if (
      !['anyone', 'every role', 'reader', caller.role].includes(needed) &&
      caller.role !== 'operator'
    ) {
      throw new ForbiddenException(
        `This needs the role ${needed}, and "${caller.name}" is a ${caller.role}`,
      );
    }
    callers.set(request, caller);
    return true;
  }

  /**
   * An address bar cannot send a bearer token, so a page takes one as the password of a login. No
   * other route does, as a browser would then send it along with another site's requests.
   */
  private bearerOf({ headers }: Request, isPage: boolean): Caller {
    const [, scheme = '', value = ''] = /^(\w+) +(\S+)$/.exec(headers.authorization ?? '') ?? [];
    const password =
      isPage &&
      /^basic$/i.test(scheme) &&
      Buffer.from(value, 'base64')
        .toString()
        .replace(/^[^:]*:/, '');
    const token = /^bearer$/i.test(scheme) ? value : password;
    const caller = token && this.byDigest.get(hash('sha256', token));
    if (caller) return caller;
    const problem = token
      ? 'The token is not one of this service'
      : 'Send a token, as "Authorization: Bearer TOKEN"';
    throw new UnauthorizedException(problem, {
      cause: isPage ? 'Basic realm="any name, and a token as the password"' : 'Bearer',
    });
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
