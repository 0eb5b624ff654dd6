export { startMissingServers } from './missing-servers';
export type { MissingServersOptions, Servers } from './missing-servers';
export { startPostgres } from './postgres/postgres';
export type { LocalPostgres, PostgresOptions } from './postgres/postgres';
export { startRabbit } from './rabbit/rabbit';
export type { LocalRabbit, RabbitOptions } from './rabbit/rabbit';
