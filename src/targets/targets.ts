import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { SECOND } from '../common/duration';
import { Settings } from '../platform/config/settings';
import { Chore } from '../platform/database/chore';
import { Database } from '../platform/database/database';
import { HttpTarget } from './http/http-target';
import { MisfitError } from './table/table-shape';
import { TableTarget } from './table/table-target';

/** The targets in the config. A mapping that does not fit is logged before any message meets it. */
@Injectable()
export class Targets extends Chore implements OnApplicationShutdown {
  private readonly endpoints = new Map<string, HttpTarget>();
  private readonly tables = new Map<string, TableTarget>();
  /** These are not looked at again while they are idle. */
  private readonly fitting = new Set<string>();

  constructor({ config }: Settings, database: Database) {
    super('Table targets', 10 * SECOND, database);
    for (const [queue, { target }] of Object.entries(config.queues)) {
      if (target?.http) this.endpoints.set(queue, new HttpTarget(target.http));
      if (target?.table)
        this.tables.set(queue, new TableTarget(database.forTargets, queue, target.table));
    }
  }

  endpointOf(queue: string): HttpTarget {
    return targetOf(this.endpoints, queue);
  }

  tableOf(queue: string): TableTarget {
    return targetOf(this.tables, queue);
  }

  async onApplicationShutdown(): Promise<void> {
    await Promise.all([...this.endpoints.values()].map((endpoint) => endpoint.close()));
  }

  protected async step(): Promise<boolean> {
    const misfits: string[] = [];
    for (const [queue, { table }] of this.tables) {
      if (this.fitting.has(queue)) continue;
      try {
        await table.shape();
        this.fitting.add(queue);
      } catch (error) {
        if (error instanceof MisfitError)
          misfits.push(`${queue} will hold its messages. ${error.message}`);
      }
    }
    if (misfits.length > 0) throw new Error(misfits.join('. '));
    return false;
  }
}

function targetOf<Target>(targets: Map<string, Target>, queue: string): Target {
  const target = targets.get(queue);
  if (!target) throw new Error(`${queue} has no such target`);
  return target;
}
