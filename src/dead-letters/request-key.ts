import { refuseIfReused, type RequestKey } from '../platform/http/idempotency-key';

/** Gives the id of what `create` makes, or of what an earlier request with this key made. */
export async function oncePerKey(
  key: RequestKey | undefined,
  find: (keyDigest: Buffer) => Promise<{ id: string; requestDigest: Buffer }[]>,
  create: () => Promise<string>,
): Promise<string> {
  if (!key) return create();
  const findEarlier = async (): Promise<string | undefined> => {
    const [earlier] = await find(key.keyDigest);
    if (earlier) refuseIfReused(key, earlier.requestDigest);
    return earlier?.id;
  };
  const earlier = await findEarlier();
  if (earlier !== undefined) return earlier;
  try {
    return await create();
  } catch (error) {
    // Of two that arrive together, the database lets one through, and the other ends up here.
    const winner = await findEarlier();
    if (winner === undefined) throw error;
    return winner;
  }
}
