export { startMissingServers, type Servers } from './missing-servers';
export { startPostgres, type LocalPostgres } from './postgres/postgres';
export { startRabbit, type LocalRabbit, type RabbitOptions } from './rabbit/rabbit';
