export { startMissingServers } from './missing-servers';
export type { MissingServersOptions, Servers } from './missing-servers';
export { startPostgres } from './postgres';
export type { LocalPostgres, PostgresOptions } from './postgres';
export { startRabbitCluster } from './rabbit-cluster';
export type { LocalCluster } from './rabbit-cluster';
export { startRabbit } from './rabbit';
export type { LocalRabbit, RabbitOptions } from './rabbit';
