import { z } from 'zod';
import { parseOrExplain } from './config-error';
import { withHost } from './server-urls';
import { count, token } from './values';

function serverUrl(protocol: RegExp, example: string): z.ZodString {
  return z.string().refine(
    // An unescaped "/" or "#" in a password still parses, with the password taken for the host.
    (url) =>
      URL.canParse(url) &&
      protocol.test(new URL(url).protocol) &&
      !/\/\/(?!\/)[^@]*[/#][^?]*@/.test(url),
    `expected a URL such as ${example}, with any special characters in the password percent-encoded`,
  );
}

export const amqpUrls = z
  .string()
  .transform((list) => list.split(/\s*,\s*(?=amqps?:)/))
  .pipe(z.array(serverUrl(/^amqps?:$/, 'amqp://user:password@host:5672/vhost')));

export const databaseUrl = z
  .string()
  .transform(withHost)
  .pipe(serverUrl(/^postgres(ql)?:$/, 'postgres://user:password@host:5432/name'));

export const managementUrl = serverUrl(/^https?:$/, 'http://user:password@host:15672');

export const encryptionKeys = z
  .string()
  .transform((list) =>
    list
      .split(',')
      .map((key) => key.trim())
      .filter(Boolean),
  )
  .pipe(
    z.array(
      z
        .string()
        .regex(/^[\w+/-]{43}=?$/, 'expected 32 bytes in base64, as from: openssl rand -base64 32'),
    ),
  )
  .transform((keys) => keys.map((key) => Buffer.from(key, 'base64')))
  .default([]);

const environmentSchema = z
  .object({
    NODE_ENV: z.string().optional(),
    AMQP_URL: amqpUrls.optional(),
    DATABASE_URL: databaseUrl.optional(),
    HOST: z.string().default('127.0.0.1'),
    PORT: count(0, 65535).default(8081),
    DLC_MANAGEMENT_URL: managementUrl.optional(),
    DLC_CONFIG: z.string().optional(),
    DLC_TOKEN: token.optional(),
    DLC_ENCRYPTION_KEYS: encryptionKeys,
    DLC_DATA_DIR: z.string().default('.dlc'),
    DLC_LOG_LEVEL: z.enum(['debug', 'info', 'warn', 'error', 'silent']).default('info'),
  })
  .superRefine((env, context) => {
    if (env.NODE_ENV !== 'production') return;
    for (const name of ['AMQP_URL', 'DATABASE_URL'] as const) {
      if (env[name]) continue;
      const message = 'must be set with NODE_ENV=production, where no private server is started';
      context.addIssue({ code: 'custom', path: [name], message });
    }
  });

export type Environment = z.output<typeof environmentSchema>;

/** Spaces around a value are dropped, and an empty variable counts as unset. */
export function variablesOf(env: NodeJS.ProcessEnv): Map<string, string | undefined> {
  return new Map(Object.entries(env).map(([name, value]) => [name, value?.trim() || undefined]));
}

export function readEnvironment(env: NodeJS.ProcessEnv): Environment {
  return parseOrExplain(
    environmentSchema,
    Object.fromEntries(variablesOf(env)),
    () => 'environment',
  );
}

/** A server's address without its login or options, fit for a log. */
export function withoutLogin(url: string): string {
  const { protocol, host, pathname, searchParams } = new URL(url);
  const socket = searchParams.get('host');
  return socket ? `${protocol}//${pathname}?host=${socket}` : `${protocol}//${host}${pathname}`;
}
