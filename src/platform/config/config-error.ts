import type { z } from 'zod';

/** A mistake in what the user set up. Its message is all they need, so no stack is shown. */
export class ConfigError extends Error {
  override name = 'ConfigError';
}

export interface Mistake {
  path: PropertyKey[];
  problem: string;
}

/** Zod's issues in plain words. Values are left out, as they may be secrets. */
export function mistakesOf(error: z.ZodError): Mistake[] {
  return error.issues.flatMap((issue) => {
    if (issue.code === 'unrecognized_keys') {
      return issue.keys.map((key) => ({
        path: [...issue.path, key],
        // Indentation copied from a web page looks right, and is part of the key.
        problem: key.includes('\u00a0') ? 'the key holds a no-break space' : issue.message,
      }));
    }
    const { message } = issue.code === 'invalid_key' ? (issue.issues[0] ?? issue) : issue;
    return { path: issue.path, problem: message.replace(/^Invalid (input|option): /, '') };
  });
}

/** Passed to `parse`, so that an unknown key is answered with the keys that do exist. */
export const plainWording: z.core.ParseContext<z.core.$ZodIssue> = {
  error: (issue) => {
    if (issue.code === 'invalid_type' && issue.input === undefined) {
      return `missing; expected ${issue.expected}`;
    }
    if (issue.code !== 'unrecognized_keys') return undefined;
    const known = Object.keys((issue.inst as z.ZodObject).shape);
    return known.length > 0 ? `unknown key; expected one of ${known.join(', ')}` : 'unknown key';
  },
};

export function describeMistake({ path, problem }: Mistake): string {
  return path.length > 0 ? `${path.map(String).join('.')}: ${problem}` : problem;
}

export function parseOrExplain<Output>(
  schema: z.ZodType<Output>,
  input: unknown,
  locate: (mistake: Mistake) => string,
): Output {
  const result = schema.safeParse(input, plainWording);
  if (result.success) return result.data;
  const lines = mistakesOf(result.error).map(
    (mistake) => `${locate(mistake)}: ${describeMistake(mistake)}`,
  );
  throw new ConfigError(lines.join('\n'));
}
