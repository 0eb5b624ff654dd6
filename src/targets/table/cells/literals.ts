/** An element, a bound or a field, as PostgreSQL reads it inside an array, a range or a row. */
export function quoted(text: string): string {
  return `"${text.replace(/["\\]/g, '\\$&')}"`;
}

/**
 * Splits what stands between the brackets of `[1,5)` or `(1,"a,b",)`, as PostgreSQL does. A part that
 * is left out is null. Undefined if the quotes do not match, or if a bracket stands outside them.
 */
export function splitLiteral(inside: string): (string | null)[] | undefined {
  const parts: (string | null)[] = [];
  let part: string | null = null;
  let isQuoted = false;
  for (let at = 0; at < inside.length; at++) {
    const character = inside.charAt(at);
    const isEscape = character === '\\' || (isQuoted && inside.startsWith('""', at));
    if (!isQuoted && character === ')') return undefined;
    if (!isQuoted && character === ',') {
      parts.push(part);
      part = null;
      continue;
    }
    part ??= '';
    if (isEscape) part += inside.charAt(++at);
    else if (character === '"') isQuoted = !isQuoted;
    else part += character;
  }
  return isQuoted ? undefined : [...parts, part];
}

/** The matches of a sticky pattern, one after another. Undefined unless they make up the whole text. */
export function splitInto(pattern: RegExp, text: string): RegExpExecArray[] | undefined {
  const matches = [...text.matchAll(pattern)];
  const length = matches.reduce((sum, [match]) => sum + match.length, 0);
  return length === text.length ? matches : undefined;
}
