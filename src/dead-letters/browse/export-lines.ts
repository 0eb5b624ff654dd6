import { isUtf8 } from 'node:buffer';
import { printable } from '../../common/text';
import { isSealed, type Keyring } from '../../message/content/keyring';
import type { Sql } from '../../platform/database/database';
import { walkOriginals, type Original } from '../originals';
import type { Selection } from '../selection';
import type { DeadLetterStore } from './dead-letter-store';

/** Small, since a part stays in memory for as long as its client takes to read it. */
const PART_BYTES = 1024 * 1024;

/** JSON Lines, oldest first. Each call of the result gives the next part, and nothing at the end. */
export function exportLines(
  sql: Sql,
  store: DeadLetterStore,
  keyring: Keyring,
  selection: Selection,
): () => Promise<Buffer | undefined> {
  const walk = walkOriginals(sql, selection, PART_BYTES);
  return async () => {
    const next = await walk.next();
    return next.done ? undefined : Buffer.from(await linesOf(next.value, store, keyring));
  };
}

/** `body` is the original bytes, as UTF-8 or base64, as `encoding` says. */
async function linesOf(
  originals: Original[],
  store: DeadLetterStore,
  keyring: Keyring,
): Promise<string> {
  const records = new Map(
    (await store.find(originals.map(({ id }) => id))).map((record) => [record.id, record]),
  );
  const lines = originals.flatMap(({ id, body: stored }) => {
    // One whose key is missing is exported as it is stored, and says so.
    const body = keyring.tryOpen(stored) ?? stored;
    const encrypted = isSealed(body) || undefined;
    const encoding = isUtf8(body) ? 'utf8' : 'base64';
    return records.has(id)
      ? `${JSON.stringify({ ...records.get(id), encrypted, encoding, body: body.toString(encoding) })}\n`
      : [];
  });
  // JSON leaves some control characters as they are, and the file may be shown in a terminal.
  return printable(lines.join(''));
}
