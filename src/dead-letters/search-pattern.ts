import { isSpacedWordCharacter } from './search-text';

const LOOKS_LIKE_JSON = /["{}[\]]/;
const EMAIL_ADDRESS = /^[^\s@"]+@[^\s@"]+\.[^\s@"]+$/;

let wordCharacters: string | undefined;

/** Spelled out, because what PostgreSQL's own `\w` matches depends on the database's locale. */
function listWordCharacters(): string {
  let ranges = '';
  let wasInside = false;
  for (let code = 0; code < 0x20000; code++) {
    const isInside = isSpacedWordCharacter(String.fromCodePoint(code));
    if (isInside && !wasInside) ranges += String.fromCodePoint(code);
    if (!isInside && wasInside) ranges += `-${String.fromCodePoint(code - 1)}`;
    wasInside = isInside;
  }
  return ranges;
}

function escaped(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replace(/\s+/g, '\\s+');
}

/**
 * A regular expression for folded text. The console indents JSON, so in text that may be copied from
 * there, space around JSON's punctuation does not count.
 */
export function phrasePattern(folded: string): string {
  if (!LOOKS_LIKE_JSON.test(folded)) return escaped(folded);
  return folded
    .split(/\s*([{}[\],:])\s*/)
    .filter(Boolean)
    .map(escaped)
    .join('\\s*');
}

/** As `phrasePattern`, but it neither starts nor ends in the middle of a word. */
export function wholeWordsPattern(folded: string): string {
  const word = (wordCharacters ??= listWordCharacters());
  const phrase = phrasePattern(folded);
  // `jo.ann@example.com` and `ann@example.com.au` are other people than `ann@example.com`.
  if (EMAIL_ADDRESS.test(folded))
    return `(?:^|[^${word}._+-])[._+-]*${phrase}[.-]*(?:$|[^${word}.-])`;
  const characters = Array.from(folded);
  const before = isSpacedWordCharacter(characters[0] ?? '') ? `(?:^|[^${word}])` : '';
  const after = isSpacedWordCharacter(characters.at(-1) ?? '') ? `(?:$|[^${word}])` : '';
  return before + phrase + after;
}
