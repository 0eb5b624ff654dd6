import stringWidth from 'string-width';

export function cut(text: string, width: number): string {
  return stringWidth(text) <= width ? text : `${startOf(text, width - 1)}…`;
}

/** Breaks at spaces where it can. What `maxLines` leaves no room for is cut. */
export function wrap(text: string, width: number, maxLines = Infinity): string[] {
  const lines: string[] = [];
  let rest = text;
  while (stringWidth(rest) > width && lines.length < maxLines - 1) {
    const start = startOf(rest, Math.max(width, 2));
    const space = rest.lastIndexOf(' ', start.length);
    const end = space > start.length / 2 ? space : start.length;
    lines.push(rest.slice(0, end));
    rest = rest.slice(end).trimStart();
  }
  return [...lines, cut(rest, width)];
}

function startOf(text: string, width: number): string {
  let start = '';
  let used = 0;
  for (const char of text) {
    used += stringWidth(char);
    if (used > width) break;
    start += char;
  }
  return start;
}
