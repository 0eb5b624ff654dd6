import type { Arena } from '../harness/arena';
import { peakRss, peer, type Contender } from '../harness/contenders';
import { publishBacklog, validSale } from '../harness/messages';
import { untilReached } from '../harness/progress';
import { stopAndVerifyAcked, verifyCounts } from '../harness/verify';
import type { Tally } from '../peers/sink';
import type { Figures } from '../report/metrics';

const QUEUE = 'forwarded';

export type Forwarder = (route: { queue: string; url: string }) => Contender;

/** Fills a queue, starts the contender, and times it by the sink's first and last request. */
export async function measureForwarding(
  arena: Arena,
  forwarder: Forwarder,
  { count, bodyOf = validSale }: { count: number; bodyOf?: (index: number) => string },
): Promise<Figures> {
  const sink = await peer('sink')(arena).listening();
  const tally = () => sink.get('/') as Promise<Tally>;
  const channel = await arena.declare(QUEUE);
  await publishBacklog(channel, QUEUE, count, bodyOf);

  const service = forwarder({ queue: QUEUE, url: `${sink.url}/sales` })(arena);
  await untilReached(service, count, async () => (await tally()).keys);
  const memory = peakRss(service);

  await stopAndVerifyAcked(service, channel, QUEUE);
  const { requests, keys, seconds } = await tally();
  verifyCounts(count, { requests, 'different keys': keys });
  return { count, rate: (count - 1) / seconds, peakRss: memory };
}
