import { inspect } from 'node:util';
import { BadMessageError, CrashedError, TargetDownError } from './errors';
import { storableText, type Failure, type TargetFailure } from './failure';

/** The message never left this machine, so it cannot be the cause. */
const UNREACHABLE =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|EHOSTDOWN|ENETUNREACH|ENETDOWN|EADDRNOTAVAIL|EMFILE|UND_ERR_CONNECT_TIMEOUT|ERR_(TLS|SSL)_\w+|\w*CERT\w*|UNABLE_TO_VERIFY_LEAF_SIGNATURE)$/;
const INTERRUPTED =
  /^(ECONNRESET|ECONNABORTED|EPIPE|ETIMEDOUT|UND_ERR_(SOCKET|HEADERS_TIMEOUT|BODY_TIMEOUT))$/;
/** `pg` gives these no code. */
const PG_CONNECTION_LOST =
  /^(Connection terminated|timeout exceeded when trying to connect|Client has encountered a connection error)/;

/** Nor has amqplib one for these. */
const AMQP_CHANNEL_LOST = /^(Channel (ended|clos)|Connection clos|Operation failed: \w+; 404)/;

/** Bad data, a broken constraint, a value past a limit. */
const SQL_BAD_ROW = /^(22|23|54)/;
/** Down, full, read-only, or the wrong login or database. */
const SQL_OUT = /^(08|28|3D|3F|53|57P0|58|25006)/;
/** A missing table or right, or a time-out: nearly always the server's, but one row can do it. */
const SQL_STUCK = /^(42|55P03|57014)/;

const MAX_CAUSES = 8;

/** Says whose fault an error is. It looks through wrappers, as ORMs and `fetch` add them. */
export function classify(thrown: unknown): Failure {
  let error = thrown;
  for (let depth = 0; depth < MAX_CAUSES && isErrorLike(error); depth++) {
    const failure = recognise(error);
    if (failure) return failure;
    error = error.driverError ?? error.cause;
  }
  return { fault: 'unknown', error: storableText(describeError(thrown)) };
}

export function describeError(error: unknown): string {
  if (typeof error === 'string') return error;
  if (!isErrorLike(error)) return inspect(error);
  // A refusal on every address of a host is an AggregateError, with a code and no message.
  const text = error.message || String(error.code);
  return /^(error|(Aggregate|Timeout|TargetDown|BadMessage)?Error|undefined)$/.test(
    String(error.name),
  )
    ? text
    : `${String(error.name)}: ${text}`;
}

export function sqlStateOf(error: unknown): string | undefined {
  return isErrorLike(error) && 'severity' in error ? String(error.code) : undefined;
}

interface ErrorLike {
  message: string;
  name?: unknown;
  code?: unknown;
  cause?: unknown;
  driverError?: unknown;
}

function isErrorLike(value: unknown): value is ErrorLike {
  return typeof (value as Partial<ErrorLike> | null | undefined)?.message === 'string';
}

function recognise(error: ErrorLike): Failure | undefined {
  if (error instanceof BadMessageError) {
    const reason = error instanceof CrashedError ? 'crashed' : 'invalid';
    return { fault: 'message', reason, error: storableText(error.message) };
  }
  if (error instanceof TargetDownError) {
    const { mayBeMessage = false, retryAfter, detail = error.message } = error.options;
    return {
      ...targetFailure(error.message, mayBeMessage),
      error: storableText(detail),
      retryAfter,
    };
  }

  const sqlState = sqlStateOf(error);
  if (sqlState) {
    const text = `SQLSTATE ${sqlState}: ${error.message}`;
    if (SQL_BAD_ROW.test(sqlState)) {
      return { fault: 'message', reason: 'invalid', error: storableText(text) };
    }
    if (SQL_OUT.test(sqlState)) return targetFailure(text, false);
    if (SQL_STUCK.test(sqlState)) return targetFailure(text, true);
    return { fault: 'unknown', error: storableText(text) };
  }

  const code = String(error.code);
  if (
    UNREACHABLE.test(code) ||
    [PG_CONNECTION_LOST, AMQP_CHANNEL_LOST].some((lost) => lost.test(error.message))
  ) {
    return targetFailure(describeError(error), false);
  }
  if (INTERRUPTED.test(code) || error.name === 'TimeoutError') {
    return targetFailure(describeError(error), true);
  }
  return undefined;
}

function targetFailure(text: string, mayBeMessage: boolean): TargetFailure {
  const summary = storableText(text, 300);
  return { fault: 'target', error: summary, summary, mayBeMessage };
}
