import type { LoggerService } from '@nestjs/common';
import { pino, type Level, type LevelWithSilent, type Logger } from 'pino';

/** Nest's account of its own start-up, which only a developer wants to read. */
const NEST_CHATTER = /^(Nest\w+|InstanceLoader|Route\w+)$/;

/** Writes what goes through Nest's `Logger` as one JSON object a line. */
export class PinoLogger implements LoggerService {
  private readonly pino: Logger;

  constructor(level: LevelWithSilent) {
    this.pino = pino({
      level,
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    });
  }

  log(message: unknown, ...rest: unknown[]): void {
    this.write(NEST_CHATTER.test(String(rest.at(-1))) ? 'debug' : 'info', message);
  }

  warn(message: unknown): void {
    this.write('warn', message);
  }

  error(message: unknown): void {
    this.write('error', message);
  }

  debug(message: unknown): void {
    this.write('debug', message);
  }

  private write(level: Level, message: unknown): void {
    // An error object is never logged whole: a failed query carries its parameters.
    this.pino[level](message instanceof Error ? message.message : message);
  }
}
