import { FastifyAdapter, RouteConfig } from '@nestjs/platform-fastify';
import type { FastifyInstance } from 'fastify';
import { SECOND } from '../config/duration';
import { MAX_REQUEST_BYTES } from './input';

declare module 'fastify' {
  interface FastifyContextConfig {
    bodyLimit?: number;
  }
}

const REQUEST_TIMEOUT = 60 * SECOND;

/** Refuses a larger body before it has been read. */
export function BodyLimit(bytes: number): MethodDecorator {
  return RouteConfig({ bodyLimit: bytes });
}

export function createHttpAdapter(): FastifyAdapter {
  const adapter = new FastifyAdapter({
    bodyLimit: MAX_REQUEST_BYTES,
    requestTimeout: REQUEST_TIMEOUT,
    routerOptions: { maxParamLength: 1024 },
  });
  const fastify = adapter.getInstance<FastifyInstance>();

  // Bodies stay bytes, so that a sale is read in the same way over HTTP and over AMQP.
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) =>
    done(null, body),
  );

  fastify.addHook('onRoute', (route) => {
    route.bodyLimit ??= route.config?.bodyLimit;
  });
  fastify.addHook('onError', (request, _reply, error, done) => {
    if (error.statusCode === 413) {
      error.message = `The body is too large: the limit is ${request.routeOptions.bodyLimit} bytes`;
    }
    done();
  });
  fastify.addHook('onRequest', (_request, reply, done) => {
    reply.header('X-Content-Type-Options', 'nosniff');
    done();
  });
  return adapter;
}
