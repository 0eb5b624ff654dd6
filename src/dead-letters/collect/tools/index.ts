import { celery } from './celery';
import { massTransit } from './mass-transit';
import { nServiceBus } from './n-service-bus';
import { rascal } from './rascal';
import { spring } from './spring';
import type { Tool } from './tool';

/** Where several have written on one message, the first one's account counts. */
export const TOOLS: Tool[] = [massTransit, nServiceBus, rascal, spring, celery];
