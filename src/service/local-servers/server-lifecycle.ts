import { mkdir } from 'node:fs/promises';
import { Semaphore } from '../../platform/concurrency/semaphore';
import { lockFolder, type FolderLock } from './folder-lock';
import { PortTakenError, type ServerProcess } from './server-process';

const OWNER_PATIENCE_MS = 1000;
// Longer than the watchdog allows a server to stop.
const LEFTOVER_PATIENCE_MS = 30_000;
const PORT_TRIES = 3;

export interface ServerControls {
  /** Shuts the server down cleanly. Harmless if it is already down. */
  stop: () => Promise<void>;
  /** Ends the server with SIGKILL. */
  kill: () => Promise<void>;
  /** Starts it again, on the same ports and data. Harmless if it is already up. */
  start: () => Promise<void>;
}

export interface Launch {
  /** To be inherited by every process that touches the data. */
  lockFd: number;
  /** Takes charge of a process. They are stopped in the reverse order. */
  adopt: (server: ServerProcess) => void;
}

export interface ServerPlan<Ports> {
  name: string;
  dir: string;
  choosePorts(): Promise<Ports>;
  launch(ports: Ports, launch: Launch): Promise<void>;
}

/** Starts a server as the only user of its data folder. */
export async function runServer<Ports>(
  plan: ServerPlan<Ports>,
): Promise<{ ports: Ports; controls: ServerControls }> {
  await mkdir(plan.dir, { recursive: true, mode: 0o700 });
  for (let tries = 1; ; tries++) {
    const ports = await plan.choosePorts();
    const controls = controlsFor(plan, ports);
    try {
      await controls.start();
      return { ports, controls };
    } catch (error) {
      if (!(error instanceof PortTakenError) || tries === PORT_TRIES) throw error;
    }
  }
}

function controlsFor<Ports>(plan: ServerPlan<Ports>, ports: Ports): ServerControls {
  const processes: ServerProcess[] = [];
  const locks: FolderLock[] = [];

  async function lock(name: string, patienceMs: number, holder: string): Promise<FolderLock> {
    const taken = await lockFolder(plan.dir, name, patienceMs);
    if (!taken) {
      throw new Error(
        `The ${plan.name} data folder ${plan.dir} is in use by ${holder}. ` +
          'Stop that one, or set DLC_DATA_DIR to another folder.',
      );
    }
    locks.push(taken);
    return taken;
  }

  async function end(how: 'stop' | 'kill'): Promise<void> {
    for (const server of processes.splice(0).reverse()) await server[how]();
    for (const held of locks.splice(0)) held.release();
  }

  async function start(): Promise<void> {
    if (processes.length > 0 && processes.every((server) => server.isRunning)) return;
    await end('stop');
    try {
      // If another service uses the folder, fail at once. If that service has died, its server is
      // still stopping, so wait for it.
      await lock('owner', OWNER_PATIENCE_MS, 'another running service');
      const { fd } = await lock('server', LEFTOVER_PATIENCE_MS, 'a server from an earlier run');
      await plan.launch(ports, { lockFd: fd, adopt: (server) => processes.push(server) });
    } catch (error) {
      await end('stop');
      throw error;
    }
  }

  const turns = new Semaphore(1);

  return {
    start: () => turns.run(start),
    stop: () => turns.run(() => end('stop')),
    kill: () => turns.run(() => end('kill')),
  };
}
