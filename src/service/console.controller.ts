import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { Controller, Get, NotFoundException, Param, Req, Res } from '@nestjs/common';
import { ApiExcludeController } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';

const BUILT = join(__dirname, '../console');

/** The console's own addresses, with or without a slash at the end. */
const PAGE = /^(\/(causes|send|audit)|\/(dead-letters|jobs|queues)(\/[^/]+)?)?\/?$/;

const TYPES = new Map([
  ['.js', 'text/javascript; charset=utf-8'],
  ['.css', 'text/css; charset=utf-8'],
  ['.svg', 'image/svg+xml'],
]);

function policy(nonce: string): string {
  return [
    "default-src 'none'",
    "script-src 'self'",
    `style-src 'self' 'nonce-${nonce}'`,
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join('; ');
}

/** The console's files hold no data, so they need no token. */
@Controller()
@ApiExcludeController()
export class ConsoleController {
  @Get('*')
  async page(
    @Req() { url, method, headers }: FastifyRequest,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<string> {
    const [path = ''] = url.split('?');
    if (!PAGE.test(path)) {
      // A person who mistypes an address gets the console, which says so. A program gets a problem document.
      const isPerson = headers.accept?.includes('text/html') && !path.startsWith('/api/');
      if (!isPerson) throw new NotFoundException(`Cannot ${method} ${url}`);
      reply.status(404);
    }
    const page = (await built('index.html')).toString();
    const nonce = randomBytes(16).toString('base64');
    reply.headers({
      'Content-Type': 'text/html; charset=utf-8',
      'Content-Security-Policy': policy(nonce),
      'Cache-Control': 'no-store',
      'Referrer-Policy': 'same-origin',
    });
    return page.replaceAll('CSP_NONCE', nonce);
  }

  @Get('assets/:name')
  async asset(
    @Param('name') name: string,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<Buffer> {
    const type = /^\w[\w.-]*$/.test(name) && TYPES.get(extname(name));
    if (!type) throw new NotFoundException('There is no such file');
    const content = await built(`assets/${name}`);
    // Each name has a hash of the content in it.
    reply.headers({ 'Content-Type': type, 'Cache-Control': 'max-age=31536000, immutable' });
    return content;
  }
}

function built(path: string): Promise<Buffer> {
  return readFile(join(BUILT, path)).catch(() => {
    throw new NotFoundException('There is no such file');
  });
}
