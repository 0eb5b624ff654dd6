/** Control characters, and the marks that reorder text. */
const UNSAFE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

/** Shows what could move the cursor or retitle the window as an escape. Lines and tabs stay. */
export function printable(text: string): string {
  return text.replace(UNSAFE, (char) =>
    char === '\n' || char === '\t'
      ? char
      : `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** All output goes through here, as nearly all of it can quote a message. */
export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

export function warn(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}
