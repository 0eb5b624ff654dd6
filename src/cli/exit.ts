import type { Problem } from '../platform/http/problem';

/** What the process exits with. Scripts may rely on these. */
export const EXIT = {
  ok: 0,
  failed: 1,
  usage: 2,
  unreachable: 3,
  incomplete: 4,
  declined: 5,
  interrupted: 130,
} as const;

export const EXIT_HELP = `
Exit codes:
  0    done
  1    refused or failed; for status and check, something is down, or with --check, not well
  2    wrong usage
  3    the service cannot be reached
  4    a job is paused or cancelled, or some of its messages failed
  5    not confirmed, so nothing was changed
  130  interrupted; a job goes on running`;

export class CliError extends Error {
  /** What the service answered, if this is its refusal. */
  problem: Partial<Problem> = {};

  constructor(
    message: string,
    readonly exitCode: number = EXIT.failed,
    /** The service is away or a server behind it is, so asking again may work. */
    readonly mayPass: boolean = exitCode === EXIT.unreachable,
  ) {
    super(message);
  }
}
