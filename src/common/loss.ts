import { counted } from './text';

/** What a purge or a delete would do, and so needs consent for. */
export interface Loss {
  messages: number;
  waitingGroups: number;
  /** AMQP consumers, and receivers that are polling. */
  consumers: number;
}

/** To follow "This would", or "Delete it, and". */
export function describeLoss({ messages, waitingGroups, consumers }: Loss): string {
  const effects = [
    messages > 0 && `destroy ${counted(messages, 'message')} for good`,
    waitingGroups > 0 && `free ${counted(waitingGroups, 'waiting group')}`,
    consumers > 0 && `cut off ${counted(consumers, 'receiver')}, with any messages in hand`,
  ];
  return effects.filter(Boolean).join(', and ');
}
