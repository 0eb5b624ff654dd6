/** The message itself is at fault, so no retry can help. It becomes a dead letter at once. */
export class BadMessageError extends Error {
  constructor(message?: string, options?: ErrorOptions) {
    // Nobody reads its stack, and taking one costs more than storing a message does.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    super(message, options);
    Error.stackTraceLimit = stackTraceLimit;
    this.name = 'BadMessageError';
  }
}

export const ID_REUSED = 'This id was already used for a message with other values';

/** An id that was already used for something else. */
export class ConflictError extends BadMessageError {}

/** Handling the message kills the process. */
export class CrashedError extends BadMessageError {}

/** Spends an attempt. The next one comes no sooner than `retryAfter` milliseconds from now. */
export class RetryLaterError extends Error {
  constructor(
    message: string,
    readonly retryAfter?: number,
  ) {
    super(message);
  }
}

/** Marks its `cause` as thrown by a user's code, which may call a different server for each message. */
export class HandlerError extends Error {
  constructor(cause: unknown) {
    super('The handler failed', { cause });
  }
}

export interface TargetDownOptions extends ErrorOptions {
  /** Milliseconds for which the target asked to be left alone. */
  retryAfter?: number;
  /** Set if one particular message could draw this failure while others get through. */
  mayBeMessage?: boolean;
  /** Text for the dead letter, should there ever be one. Unlike `message`, it is never logged. */
  detail?: string;
}

/** Something the handler depends on is out. The message is held, and spends no attempt. */
export class TargetDownError extends Error {
  override name = 'TargetDownError';

  constructor(
    message: string,
    readonly options: TargetDownOptions = {},
  ) {
    super(message, options);
  }
}

/** The target has answered, and said no. It may still take other messages. */
export class RefusedError extends TargetDownError {}
