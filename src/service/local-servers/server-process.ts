import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync, existsSync, openSync, readFileSync, renameSync } from 'node:fs';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { killProcessTree } from './process-tree';

const START_TIMEOUT_MS = 120_000;
const LOG_TAIL_LINES = 25;

// The shell leaves a watchdog behind and becomes the server. The watchdog reads a pipe whose other
// end only we hold, so it wakes when we close it or die, even by SIGKILL. It asks the server to
// stop, allows 20 s, then ends the process group. It forks twice so as not to be the server's
// child, and closes the inherited descriptors so as not to hold the server's lock.
const WATCHED_EXEC = `
signal=$1 scratch=$2; shift 2
exec 9<&0 </dev/null
( (
  read -r _ <&9
  kill -s "$signal" $$
  tries=0
  while kill -0 $$ && [ $((tries += 1)) -le 200 ]; do sleep 0.1; done
  [ -z "$scratch" ] || rm -rf "$scratch"
  kill -s KILL 0
) >/dev/null 2>&1 3<&- 4<&- & )
exec "$@" 9<&-
`;

export interface ServerCommand {
  name: string;
  program: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  logFile: string;
  stopSignal: 'INT' | 'TERM';
  /** Become the server's descriptors 3 and 4. */
  inherit: [number] | [number, number];
  /** A temporary folder to remove once the server has gone. */
  scratch?: string;
  uid?: number;
  gid?: number;
}

/** Another program took a port between our choosing it and the server binding it. */
export class PortTakenError extends Error {}

/** A server that cannot outlive this process, and that the terminal's Ctrl-C does not reach. */
export class ServerProcess {
  private readonly child: ChildProcess;
  private readonly ended: Promise<void>;
  private ending?: string;

  /** Starts the server and waits until it is ready. A failure leaves nothing running. */
  static async start(
    command: ServerCommand,
    isReady: (pid: number) => Promise<boolean>,
  ): Promise<ServerProcess> {
    const server = new ServerProcess(command);
    try {
      await server.waitUntil(isReady);
    } catch (error) {
      await server.kill();
      throw error;
    }
    // A program that forgets to stop its servers still exits, and the watchdog stops them.
    server.child.unref();
    (server.child.stdin as Socket).unref();
    return server;
  }

  private constructor(private readonly command: ServerCommand) {
    const { name, program, args, cwd, env, uid, gid, logFile, stopSignal, scratch } = command;
    if (existsSync(logFile)) renameSync(logFile, `${logFile}.previous`);
    const log = openSync(logFile, 'a', 0o600);
    this.child = spawn(
      '/bin/sh',
      ['-c', WATCHED_EXEC, `${name} watchdog`, stopSignal, scratch ?? '', program, ...args],
      { cwd, env, uid, gid, detached: true, stdio: ['pipe', log, log, ...command.inherit] },
    );
    closeSync(log);
    this.ended = new Promise((resolve) => {
      const end = (ending: string): void => {
        this.ending = ending;
        resolve();
      };
      this.child.once('error', (error) => end(error.message));
      this.child.once('exit', (code, signal) => end(signal ?? `exit code ${String(code)}`));
    });
  }

  get isRunning(): boolean {
    return this.ending === undefined;
  }

  async stop(): Promise<void> {
    this.child.ref();
    this.child.stdin?.destroy();
    await this.ended;
  }

  async kill(): Promise<void> {
    if (this.isRunning && this.child.pid !== undefined) killProcessTree(this.child.pid);
    await this.stop();
  }

  private async waitUntil(isReady: (pid: number) => Promise<boolean>): Promise<void> {
    const deadline = Date.now() + START_TIMEOUT_MS;
    while (this.ending === undefined) {
      if (this.child.pid !== undefined && (await isReady(this.child.pid))) return;
      if (Date.now() > deadline)
        throw this.failure(`was not ready in ${START_TIMEOUT_MS / 1000} s`);
      await sleep(50);
    }
    throw this.failure(`stopped while starting (${this.ending})`);
  }

  private failure(what: string): Error {
    const { name, logFile } = this.command;
    const log = readFileSync(logFile, 'utf8');
    // RabbitMQ follows its explanation with pages of Erlang crash reports.
    const useful = /^[^]*?BOOT FAILED[^]*?(?=\n.* (?:supervisor|crasher):)/.exec(log)?.[0] ?? log;
    const tail = useful.trimEnd().split('\n').slice(-LOG_TAIL_LINES).join('\n');
    const message = `${name} ${what}. From its log, ${logFile}:\n${tail}`;
    return /eaddrinuse|already in use|could not bind to distribution port/i.test(log)
      ? new PortTakenError(message)
      : new Error(message);
  }
}
