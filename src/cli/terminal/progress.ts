import type { Job } from '../../dead-letters/jobs/api';
import { countsOf, timeLeftOf } from '../dead-letters/job-report';
import { oneLine, warn, widthOf } from './terminal';
import { cut } from './text-width';

const BAR_WIDTH = 30;
/** In a log, a line is written this often, and sooner if there is something new to wait for. */
const LINE_INTERVAL = 10_000;
const NOTE_INTERVAL = 1000;
const ERASE_BELOW = '\r\x1b[J';

/** A job's progress on standard error: redrawn on a terminal, and plain lines elsewhere. */
export class Progress {
  private readonly isLive = process.stderr.isTTY && process.env.TERM !== 'dumb';
  private isDrawn = false;
  private last: { at: number; note: string | null } = { at: Date.now(), note: null };

  show(job: Job, note: string | null = job.note): void {
    const share = job.total === 0 ? 1 : job.processed / job.total;
    const percent = `${Math.floor(share * 100)}%`;
    if (this.isLive) {
      const head = [barOf(job), percent, timeLeftOf(job)].filter(Boolean).join('  ');
      return this.draw([head, [countsOf(job), note].filter(Boolean).join('. ')]);
    }
    const interval = note && note !== this.last.note ? NOTE_INTERVAL : LINE_INTERVAL;
    if (Date.now() - this.last.at < interval) return;
    this.last = { at: Date.now(), note };
    const parts = [percent, countsOf(job), timeLeftOf(job), note].filter(Boolean);
    warn(oneLine(`Job ${job.id}: ${parts.join('; ')}`));
  }

  clear(): void {
    if (this.isDrawn) process.stderr.write(this.erasure());
    this.isDrawn = false;
  }

  /** Neither line may wrap, or the cursor would not find its way back. */
  private draw(lines: [string, string]): void {
    const width = widthOf(process.stderr) - 1;
    const text = lines.map((line) => `${cut(oneLine(line), width)}\n`).join('');
    process.stderr.write(this.erasure() + text);
    this.isDrawn = true;
  }

  private erasure(): string {
    return this.isDrawn ? `\x1b[2A${ERASE_BELOW}` : '';
  }
}

/** Solid for what is settled, and shaded for what is sent with its outcome still to come. */
function barOf({ total, processed, pending }: Job): string {
  const cells = (count: number): number =>
    Math.floor((BAR_WIDTH * Math.max(count, 0)) / Math.max(total, 1));
  return '█'
    .repeat(cells(processed - pending))
    .padEnd(cells(processed), '▒')
    .padEnd(BAR_WIDTH, '·');
}
