export { DeadLetterChannelModule, type ChannelOptions } from './dead-letter-channel.module';
export { ChannelSubscribe } from './handlers/channel-subscribe';
export type { ChannelSubscribeOptions, MessageContext } from './handlers/types';
export { ChannelHealth } from './health/channel-health';
export { BadMessageError, TargetDownError } from './policy/errors';
