import { eventually } from '../../test/support/eventually';
import type { Arena } from '../harness/arena';
import { peakRss, readyProduct } from '../harness/contenders';
import { scaled } from '../harness/messages';
import { PROCESSOR_TIMES, ProcessorTime } from '../harness/processor-time';
import { growthAtMost, SAME_MEMORY, type Case, type Suite, type Target } from '../harness/suite';
import { verifyCounts } from '../harness/verify';
import { pgBossQueue, type PgBossSettings } from '../measures/queues/pg-boss-queue';
import { restQueue } from '../measures/queues/rest-queue';
import { BATCH, GROUPS, WORKERS, Workload, type QueueClient } from '../measures/queues/workload';
import { percentiles } from '../report/statistics';

const WARM_UP = 4000;
const STANDARD = 30_000;
const FIFO = 10_000;
const MOST_IN_FLIGHT = 120_000;
const RECEIVED_BESIDE = 20_000;
/** "The same" allows a fifth, as a checkpoint or a vacuum can fall into one of the two. */
const SAME_COST = 1.2;

type Open = (arena: Arena, isOrdered: boolean) => Promise<QueueClient>;

const ours: Open = async (arena, fifo) => restQueue(arena, await readyProduct(arena), fifo);

function pgBoss(settings: PgBossSettings): Open {
  return (arena) => pgBossQueue(arena, settings);
}

/** Acks reach the broker after the answer, so the count may lag. */
function verifyLeft(queue: QueueClient, expected: number) {
  return eventually(async () => verifyCounts(expected, { 'messages left': await queue.left() }));
}

function passingThrough(label: string, open: Open, isOrdered = false): Case {
  return {
    label,
    async run(arena, scale) {
      const queue = await open(arena, isOrdered);
      const workload = new Workload(queue, isOrdered);
      await workload.send(WARM_UP);
      await workload.receive();
      await arena.rows('CHECKPOINT');

      const count = scaled(isOrdered ? FIFO : STANDARD, scale);
      const spent = new ProcessorTime(count);
      const sending = await spent.during(() => workload.send(count));
      // Only for the peer, whose plans suffer without it. Its clock is stopped meanwhile.
      if (open !== ours) await arena.rows('ANALYZE pgboss.job');
      const receiving = await spent.during(() => workload.receive());
      await verifyLeft(queue, 0);
      const rate = count / (sending + receiving);
      return {
        count,
        rate,
        sendRate: count / sending,
        receiveRate: count / receiving,
        ...spent.perMessage,
      };
    },
  };
}

/** As many messages go through either case first, so that only the number in flight differs. */
function withInFlight(label: string, size: number): Case {
  return {
    label,
    async run(arena, scale) {
      const service = await readyProduct(arena);
      const queue = await restQueue(arena, service);
      const workload = new Workload(queue);
      const inFlight = scaled(size, scale);
      await workload.send(scaled(MOST_IN_FLIGHT, scale) - inFlight);
      await workload.receive();
      await workload.send(inFlight);
      await workload.receive({ ack: false });

      const count = scaled(RECEIVED_BESIDE, scale);
      await workload.send(count);
      await arena.rows('CHECKPOINT');
      workload.receiveTimes = [];
      const receiveRate = count / (await workload.receive());
      await verifyLeft(queue, inFlight);
      const times = percentiles(workload.receiveTimes);
      return { count, inFlight, receiveRate, ...times, peakRss: peakRss(service) };
    },
  };
}

function againstFastest(limit: number, label: string, of: Case, peers: Case[]): Target {
  return {
    label,
    unit: '×',
    judge: (median) => ({
      value: median(of, 'rate') / Math.max(...peers.map((peer) => median(peer, 'rate'))),
      must: '≥',
      limit,
    }),
  };
}

const standard = passingThrough('Standard', ours);
const standardPeers = [
  passingThrough('pg-boss', pgBoss({})),
  passingThrough('pg-boss, with an added index', pgBoss({ indexed: true })),
];

const fifo = passingThrough('FIFO', ours, true);
const apart = { queueForEachWorker: true, indexed: true };
const fifoPeers = [
  passingThrough('pg-boss, a queue for each worker', pgBoss(apart), true),
  passingThrough('The same, one job of a key', pgBoss({ ...apart, policy: 'singleton' }), true),
];

const few = withInFlight('Few in flight', MOST_IN_FLIGHT / 10);
const many = withInFlight('Ten times as many', MOST_IN_FLIGHT);

export const queues: Suite = {
  name: 'queues',
  title: `Send, receive and ack: ${WORKERS} workers, batches of ${BATCH}`,
  onlyByName: true,
  tables: [
    ['count', 'rate', 'sendRate', 'receiveRate'],
    [...PROCESSOR_TIMES],
    ['inFlight', 'p50', 'p99', 'peakRss'],
  ],
  cases: [standard, ...standardPeers, fifo, ...fifoPeers, few, many],
  targets: [
    againstFastest(2, 'Standard, against the faster pg-boss', standard, standardPeers),
    againstFastest(1, `FIFO over ${GROUPS} groups, against the faster pg-boss`, fifo, fifoPeers),
    growthAtMost(SAME_COST, 'A receive, with ten times as many in flight', 'p50', many, few),
    growthAtMost(SAME_MEMORY, 'Peak RSS, with ten times as many in flight', 'peakRss', many, few),
  ],
};
