const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s{}[\],:"]+/g;
const MAX_LENGTH = 1024 * 1024;
const MAX_INDENT = 32;

export function jsonMistake(text: string): string | undefined {
  try {
    JSON.parse(text);
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}

/**
 * Changes only the space between tokens. Parsing and printing would round 9007199254740993, cut
 * 110.10 short, reorder keys that are numbers and drop a repeated one. Undefined if it is not JSON.
 */
export function indentJson(text: string): string | undefined {
  if (jsonMistake(text)) return undefined;
  if (text.length > MAX_LENGTH) return text;
  let depth = 0;
  const newLine = (): string => `\n${'  '.repeat(Math.min(depth, MAX_INDENT))}`;
  return Array.from(text.matchAll(TOKEN), ([token]) => {
    if (token === ':') return ': ';
    if (token === '{' || token === '[') depth++;
    if (token === '{' || token === '[' || token === ',') return token + newLine();
    if (token !== '}' && token !== ']') return token;
    depth--;
    return newLine() + token;
  }).join('');
}
