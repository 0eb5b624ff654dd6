import { unescape } from 'node:querystring';

/** The vhost that a service works in, read as amqplib reads it. */
export function vhostOf([url]: string[]): string {
  return unescape(url ? new URL(url).pathname.slice(1) : '') || '/';
}

/**
 * PostgreSQL's URL for a Unix socket has no host: `postgres://user@/name?host=/run/postgresql`.
 * No URL parser takes that, so a host is filled in. The parameter `host` still overrides it.
 */
export function withHost(url: string): string {
  return url.replace(/^(\w+:\/\/(?:[^/?#]*@|(?=:)))(?=(?::\d+)?(?:[/?]|$))/, '$1localhost');
}
