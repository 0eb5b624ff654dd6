/** `600ms`, `5s`, `15m`, `14d`, or a number of milliseconds. */
export type Duration = string | number;

/** The second argument of a handler. */
export interface MessageContext {
  /** The same on every attempt and replay, so it can make a repeat harmless. */
  id: string;
  /** 1 on the first try. A hold does not raise it. */
  attempt: number;
  headers: Record<string, unknown>;
  contentType: string | undefined;
  correlationId: string | undefined;
  /** The bytes as they were sent. */
  body: Buffer;
  /** Fires on a time-out or a lost connection. The message will come again, so stop working on it. */
  signal: AbortSignal;
}

export interface ChannelSubscribeOptions {
  queue: string;
  retry?: {
    maxAttempts?: number;
    initialInterval?: Duration;
    multiplier?: number;
    maxInterval?: Duration;
  };
  /** Messages handled at one time on each instance. Default 16. */
  concurrency?: number;
  /** Default 30 s. */
  timeout?: Duration;
  /** Makes the handler's first argument. By default the body is read as JSON. A throw dead-letters. */
  deserializer?: (body: Buffer) => unknown;
}
