import { SECOND } from '../../common/duration';

/** While others wait for room, a client is cut off unless it moves this many bytes in `PATIENCE`. */
export const STEP_BYTES = 256 * 1024;
const PATIENCE = 5 * SECOND;

/** One upload or download. */
export interface Transfer {
  /** What it keeps in memory. */
  bytes: number;
  /** Since when it has waited for its client. Unset while it waits for the service. */
  waitsForClientSince?: number;
  readonly cutOff: () => void;
}

/**
 * Bounds the memory that transfers hold, however many clients there are. A slow client costs only
 * the bytes that it holds, and is left alone for as long as nobody else needs them.
 */
export class TransferBudget {
  private readonly transfers = new Set<Transfer>();
  private readonly waiting = new Map<Transfer, { bytes: number; admit: () => void }>();
  private total = 0;
  /** One may go past the limit, or a budget full of half-read uploads would let none of them end. */
  private overdrawn: Transfer | undefined;
  private watch: NodeJS.Timeout | undefined;

  constructor(
    private readonly limit: number,
    private readonly patience = PATIENCE,
  ) {}

  open(cutOff: () => void): Transfer {
    const transfer = { bytes: 0, cutOff };
    this.transfers.add(transfer);
    return transfer;
  }

  /** Waits for room, and takes `bytes` more. Resolves to false if the transfer was closed meanwhile. */
  async reserve(transfer: Transfer, bytes: number): Promise<boolean> {
    if (!this.transfers.has(transfer)) return false;
    transfer.waitsForClientSince = undefined;
    await new Promise<void>((admit) => {
      this.waiting.set(transfer, { bytes, admit });
      this.admitWaiting();
      this.cutOffStalled();
    });
    return this.transfers.has(transfer);
  }

  /** Says how much a transfer really holds now. */
  resize(transfer: Transfer, bytes: number): void {
    if (!this.transfers.has(transfer)) return;
    this.total += bytes - transfer.bytes;
    transfer.bytes = bytes;
    if (bytes === 0 && this.overdrawn === transfer) this.overdrawn = undefined;
    this.admitWaiting();
  }

  close(transfer: Transfer): void {
    this.waiting.get(transfer)?.admit();
    this.waiting.delete(transfer);
    this.resize(transfer, 0);
    this.transfers.delete(transfer);
  }

  private admitWaiting(): void {
    for (const [transfer, { bytes, admit }] of this.waiting) {
      if (this.total >= this.limit && (this.overdrawn ??= transfer) !== transfer) continue;
      this.waiting.delete(transfer);
      transfer.bytes += bytes;
      this.total += bytes;
      admit();
    }
  }

  /** Cuts off as few as make room, and looks again soon for as long as anyone waits. */
  private cutOffStalled(): void {
    clearTimeout(this.watch);
    const now = Date.now();
    for (const transfer of this.transfers) {
      if (this.waiting.size === 0) return;
      if (now - (transfer.waitsForClientSince ?? now) < this.patience) continue;
      this.close(transfer);
      transfer.cutOff();
    }
    if (this.waiting.size > 0)
      this.watch = setTimeout(() => this.cutOffStalled(), this.patience / 10).unref();
  }
}
