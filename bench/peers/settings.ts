export const AMQP_URL = required('AMQP_URL');
export const DATABASE_URL = required('DATABASE_URL');
export const QUEUE = 'sales-event-queue';

/** A peer's best settings, unless the suite that started it gives others. */
export function settings<Settings extends object>(best: Settings): Settings {
  return { ...best, ...(JSON.parse(required('PEER_SETTINGS')) as Partial<Settings>) };
}

/** Never a library's default address, which could be someone's real server. */
function required(name: string) {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set. Peers are started by "npm run bench"`);
  return value;
}
