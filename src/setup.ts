import { isLoopback } from './access/loopback';
import { builtInQueues } from './app.module';
import { ConfigError } from './config/config-error';
import { loadConfig } from './config/config-file';
import { readEnvironment, type Environment } from './config/environment';
import type { Config } from './config/schema';
import { hasToken } from './config/settings';
import { planQueues, type QueuePlan } from './delivery/queue-plan';

export interface Setup {
  environment: Environment;
  config: Config;
  plans: QueuePlan[];
}

/** All that can be checked before any server is reached. */
export function readSetup(env: NodeJS.ProcessEnv): Setup {
  const environment = readEnvironment(env);
  const { HOST, DLC_TOKEN, DLC_CONFIG } = environment;
  const config = loadConfig(DLC_CONFIG, env);
  if (!isLoopback(HOST) && !hasToken({ token: DLC_TOKEN, config })) {
    throw new ConfigError(`HOST=${HOST} can be reached from other machines, so set DLC_TOKEN`);
  }
  try {
    return { environment, config, plans: planQueues(config, builtInQueues(config)) };
  } catch (error) {
    throw new ConfigError(`${DLC_CONFIG ?? 'dlc.yaml'}: ${(error as Error).message}`);
  }
}
