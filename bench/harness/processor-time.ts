import { readdirSync, readFileSync } from 'node:fs';
import type { Figures } from '../report/metrics';

/** Linux counts in hundredths of a second. */
const MICROSECONDS_A_TICK = 10_000;
const SHARES = { postgres: 'postgresCpu', 'beam.smp': 'brokerCpu', node: 'serviceCpu' } as const;

export const PROCESSOR_TIMES = ['serviceCpu', 'postgresCpu', 'brokerCpu', 'callerCpu'] as const;
type Times = Record<(typeof PROCESSOR_TIMES)[number], number>;

/** Adds up what each part spends during some work. It counts on Linux only. */
export class ProcessorTime {
  readonly perMessage: Figures = {};

  constructor(private readonly messages: number) {}

  async during<Value>(work: () => Promise<Value>) {
    if (process.platform !== 'linux') return work();
    const before = processorTimes();
    const value = await work();
    const after = processorTimes();
    for (const part of PROCESSOR_TIMES)
      this.perMessage[part] =
        (this.perMessage[part] ?? 0) + (after[part] - before[part]) / this.messages;
    return value;
  }
}

/** Of this process, which makes the calls, and of all that it has started. */
function processorTimes(): Times {
  const { user, system } = process.cpuUsage();
  const times = { serviceCpu: 0, postgresCpu: 0, brokerCpu: 0, callerCpu: user + system };
  const all = readdirSync('/proc').flatMap(readProcess);
  const addChildrenOf = (pid: number) => {
    for (const child of all.filter(({ parent }) => parent === pid)) {
      if (child.name in SHARES) times[SHARES[child.name as keyof typeof SHARES]] += child.time;
      addChildrenOf(child.pid);
    }
  };
  addChildrenOf(process.pid);
  return times;
}

function readProcess(entry: string) {
  try {
    const stat = readFileSync(`/proc/${Number(entry)}/stat`, 'utf8');
    const [, name = '', rest = ''] = /\((.*)\) (.*)/.exec(stat) ?? [];
    const fields = rest.split(' ').map(Number);
    // Its own user and system time, and those of its children that have ended.
    const ticks = fields.slice(11, 15).reduce((sum, count) => sum + count, 0);
    return { pid: Number(entry), parent: fields[1], name, time: ticks * MICROSECONDS_A_TICK };
  } catch {
    return []; // It is no process, or has just ended.
  }
}
