export { DeadLetterChannelModule, type ChannelOptions } from './dead-letter-channel.module';
export { ChannelSubscribe } from './targets/handler/channel-subscribe';
export type { ChannelSubscribeOptions, MessageContext } from './targets/handler/types';
export { ChannelHealth } from './monitoring/channel-health';
export { BadMessageError, TargetDownError } from './policy/errors';
