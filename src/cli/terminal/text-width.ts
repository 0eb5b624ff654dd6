/** East Asian scripts and emoji. To count one too wide only wastes a cell. */
const WIDE = /[\u1100-\u115f\u2e80-\ud7a3\uf900-\uffe6\u{10000}-\u{3ffff}\p{Emoji_Presentation}]/gu;

/** How many cells of a terminal the text takes. */
export function cellsOf(text: string): number {
  return text.replace(WIDE, '..').length;
}

export function cut(text: string, width: number): string {
  return cellsOf(text) <= width ? text : `${startOf(text, width - 1)}…`;
}

/** Breaks at spaces where it can. What `maxLines` leaves no room for is cut. */
export function wrap(text: string, width: number, maxLines = Infinity): string[] {
  const lines: string[] = [];
  let rest = text;
  while (cellsOf(rest) > width && lines.length < maxLines - 1) {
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
    used += cellsOf(char);
    if (used > width) break;
    start += char;
  }
  return start;
}
