import { z } from 'zod';
import { configSchema } from './schema';

const VARIABLE = { type: 'string', pattern: '\\$\\{\\w+\\}' };

/** The config file's schema for editors, where any value may also be a `${NAME}`. */
export function configJsonSchema(): object {
  const schema = z.toJSONSchema(configSchema, { io: 'input', target: 'draft-7' });
  return { title: 'dead-letter-channel config', ...(loosen(schema) as object) };
}

function loosen(node: unknown): unknown {
  if (Array.isArray(node)) return node.map(loosen);
  if (typeof node !== 'object' || node === null) return node;
  const { description, ...schema }: Record<string, unknown> = Object.fromEntries(
    Object.entries(node).map(([key, value]) => [
      key,
      /^(default|propertyNames)$/.test(key) ? value : loosen(value),
    ]),
  );
  // In YAML, a key with nothing under it is null.
  if (schema.type === 'object') return { description, ...schema, type: ['object', 'null'] };
  const isValue = typeof schema.type === 'string' && !/^(array|null)$/.test(schema.type);
  return isValue ? { description, anyOf: [schema, VARIABLE] } : { description, ...schema };
}
