import { readdirSync, readFileSync } from 'node:fs';

/**
 * Ends a process and its children at once, as a power cut would. A process group will not do:
 * each PostgreSQL backend leads its own.
 */
export function killProcessTree(pid: number): void {
  // Frozen first, so that it neither forks nor reacts to its children's deaths.
  signal(pid, 'SIGSTOP');
  for (const child of childrenOf(pid)) signal(child, 'SIGKILL');
  signal(pid, 'SIGKILL');
}

function childrenOf(parent: number): number[] {
  // Elsewhere the children go a moment later, on noticing that their parent has.
  if (process.platform !== 'linux') return [];
  return readdirSync('/proc')
    .map(Number)
    .filter((pid) => Number.isInteger(pid) && parentOf(pid) === parent);
}

function parentOf(pid: number): number | undefined {
  try {
    return Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]);
  } catch {
    return undefined; // It exited since the listing.
  }
}

function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}
