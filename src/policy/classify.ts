import { inspect } from 'node:util';
import {
  BadMessageError,
  CrashedError,
  HandlerError,
  RefusedError,
  RetryLaterError,
  TargetDownError,
} from './errors';
import { storableText, type Failure, type TargetFailure } from './failure';

/** The message never left this machine, so it cannot be the cause. */
const UNREACHABLE =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|EHOSTDOWN|ENETUNREACH|ENETDOWN|EADDRNOTAVAIL|EMFILE|UND_ERR_CONNECT_TIMEOUT|ERR_(TLS|SSL)_\w+)$/;
/** Node's codes for a certificate that it does not trust. */
const UNTRUSTED =
  /^(CERT_(HAS_EXPIRED|NOT_YET_VALID|REVOKED|UNTRUSTED|REJECTED|SIGNATURE_FAILURE|CHAIN_TOO_LONG)|DEPTH_ZERO_SELF_SIGNED_CERT|SELF_SIGNED_CERT_IN_CHAIN|UNABLE_TO_GET_ISSUER_CERT(_LOCALLY)?|UNABLE_TO_VERIFY_LEAF_SIGNATURE)$/;
const INTERRUPTED =
  /^(ECONNRESET|ECONNABORTED|EPIPE|ETIMEDOUT|UND_ERR_(SOCKET|HEADERS_TIMEOUT|BODY_TIMEOUT))$/;
/** `pg` gives these no code. */
const PG_CONNECTION_LOST =
  /^(Connection terminated( unexpectedly| due to connection timeout)?|timeout exceeded when trying to connect|Client has encountered a connection error and is not queryable)$/;

/** amqplib gives these no code either. */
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
  const isFromHandler = thrown instanceof HandlerError;
  const outermost = isFromHandler ? thrown.cause : thrown;
  let error = outermost;
  for (let depth = 0; depth < MAX_CAUSES && isErrorLike(error); depth++) {
    const failure = stated(error, isFromHandler) ?? recognise(error, isFromHandler);
    if (failure) return failure;
    error = error.driverError ?? error.cause;
  }
  return { fault: 'unknown', error: storableText(describeError(outermost)) };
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

/** `severity` is in the server's language, so a translated one is known by the `routine` beside it. */
export function sqlStateOf(error: unknown): string | undefined {
  if (!isErrorLike(error) || typeof error.code !== 'string') return undefined;
  const { code, severity, routine } = error;
  const isFromServer =
    typeof severity === 'string' &&
    (/^(ERROR|FATAL|PANIC)$/.test(severity) || typeof routine === 'string');
  return isFromServer && /^[\dA-Z]{5}$/.test(code) ? code : undefined;
}

interface ErrorLike {
  message: string;
  name?: unknown;
  code?: unknown;
  severity?: unknown;
  routine?: unknown;
  cause?: unknown;
  driverError?: unknown;
}

function isErrorLike(value: unknown): value is ErrorLike {
  return typeof (value as Partial<ErrorLike> | null | undefined)?.message === 'string';
}

/** Our own errors say whose fault they are. */
function stated(error: ErrorLike, isFromHandler: boolean): Failure | undefined {
  if (error instanceof RetryLaterError) {
    return { fault: 'unknown', error: storableText(error.message), retryAfter: error.retryAfter };
  }
  if (error instanceof BadMessageError) {
    const reason = error instanceof CrashedError ? 'crashed' : 'invalid';
    return { fault: 'message', reason, error: storableText(error.message) };
  }
  if (error instanceof TargetDownError) {
    const { mayBeMessage = false, retryAfter, detail = error.message } = error.options;
    return {
      ...targetFailure(error.message, mayBeMessage),
      error: storableText(detail),
      affectsAll: !mayBeMessage && !isFromHandler && !(error instanceof RefusedError),
      // A handler may have worked it out from a header that is missing, or from a date that has passed.
      retryAfter: retryAfter && retryAfter > 0 ? retryAfter : undefined,
    };
  }
  return undefined;
}

/**
 * Other errors are known by their codes or wording. From a handler, even a refused connection can be
 * the message's doing, as when it calls an address that the message gives.
 */
function recognise(error: ErrorLike, isFromHandler: boolean): Failure | undefined {
  const sqlState = sqlStateOf(error);
  if (sqlState) {
    const text = `SQLSTATE ${sqlState}: ${error.message}`;
    if (SQL_BAD_ROW.test(sqlState)) {
      return { fault: 'message', reason: 'invalid', error: storableText(text) };
    }
    if (SQL_OUT.test(sqlState)) return targetFailure(text, isFromHandler);
    if (SQL_STUCK.test(sqlState)) return targetFailure(text, true);
    return { fault: 'unknown', error: storableText(text) };
  }

  const code = typeof error.code === 'string' ? error.code : '';
  if (UNREACHABLE.test(code) || UNTRUSTED.test(code) || PG_CONNECTION_LOST.test(error.message)) {
    return targetFailure(describeError(error), isFromHandler);
  }
  // These are everyday words, such as "Channel closed", so they count only in our own errors.
  if (!isFromHandler && AMQP_CHANNEL_LOST.test(error.message)) {
    return targetFailure(describeError(error), false);
  }
  if (INTERRUPTED.test(code) || error.name === 'TimeoutError') {
    return targetFailure(describeError(error), true);
  }
  return undefined;
}

function targetFailure(text: string, mayBeMessage: boolean): TargetFailure {
  const summary = storableText(text, 300);
  return { fault: 'target', error: summary, summary, mayBeMessage, affectsAll: !mayBeMessage };
}
