import { join } from 'node:path';
import { isListening, LOOPBACK } from '../ports';
import { ServerProcess } from '../server-process';
import type { RabbitPrograms } from './rabbit-programs';

/** Starts Erlang's name server. Left to the broker, it would become a daemon and outlive it. */
export function startEpmd(
  programs: RabbitPrograms,
  dir: string,
  port: number,
  lockFd: number,
): Promise<ServerProcess> {
  return ServerProcess.start(
    {
      name: 'epmd',
      program: programs.epmd,
      args: [],
      cwd: dir,
      env: { ...programs.env, ERL_EPMD_ADDRESS: LOOPBACK, ERL_EPMD_PORT: String(port) },
      logFile: join(dir, 'epmd.log'),
      stopSignal: 'TERM',
      inherit: [lockFd],
    },
    () => isListening(port),
  );
}
