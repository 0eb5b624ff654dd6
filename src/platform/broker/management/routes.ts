import { z } from 'zod';
import type { ManagementApi } from './management-api';
import { policiesFor } from './policies';
import type { Survey } from './survey';

const exchangeSchema = z.object({
  name: z.string(),
  type: z.string(),
  arguments: z.record(z.string(), z.unknown()),
});

const bindingSchema = z.object({
  source: z.string(),
  destination: z.string(),
  destination_type: z.string(),
  routing_key: z.string(),
});

type Exchange = z.output<typeof exchangeSchema>;
type Binding = z.output<typeof bindingSchema>;

/** The exchanges and bindings of our vhost at one moment. */
export class Routes {
  private readonly bindings = new Map<string, Binding[]>();

  private constructor(
    private readonly survey: Survey,
    private readonly exchanges: Map<string, Exchange>,
    bindings: Binding[],
  ) {
    for (const name of exchanges.keys()) this.bindings.set(name, []);
    for (const binding of bindings) this.bindings.get(binding.source)?.push(binding);
  }

  static async read(api: ManagementApi, survey: Survey): Promise<Routes> {
    const [exchanges, bindings] = await Promise.all([
      api.list('exchanges', exchangeSchema),
      api.list('bindings', bindingSchema),
    ]);
    return new Routes(survey, new Map(exchanges.map((one) => [one.name, one])), bindings);
  }

  /** False only if no message sent there can reach a queue. An undefined key stands for any key. */
  mayReachQueue(name: string, key: string | undefined, seen = new Set<string>()): boolean {
    if (name === '') return key === undefined || this.survey.has(key);
    const exchange = this.exchanges.get(name);
    if (!exchange || seen.has(name)) return false;
    seen.add(name);
    const leadsOn = (binding: Binding): boolean =>
      mayMatch(exchange.type, binding.routing_key, key) &&
      (binding.destination_type === 'queue' || this.mayReachQueue(binding.destination, key, seen));
    return (
      (this.bindings.get(name) ?? []).some(leadsOn) ||
      this.alternatesOf(exchange).some((other) => this.mayReachQueue(other, key, seen))
    );
  }

  private alternatesOf({ name, arguments: args }: Exchange): string[] {
    const policies = policiesFor({ name, type: 'exchange' }, this.survey.policies);
    return [args, ...policies.map(({ definition }) => definition)]
      .map((keys) => keys['alternate-exchange'])
      .filter((other) => typeof other === 'string');
  }
}

function mayMatch(exchangeType: string, bindingKey: string, key: string | undefined): boolean {
  if (key === undefined) return true;
  if (exchangeType === 'topic') return topicMatches(bindingKey.split('.'), key.split('.'));
  return exchangeType !== 'direct' || bindingKey === key;
}

/** `*` stands for one word, and `#` for any number of words. */
function topicMatches(pattern: string[], words: string[]): boolean {
  // Whether the pattern so far matches the first 0, 1, 2 and so on of the words.
  let matched = [true, ...words.map(() => false)];
  for (const part of pattern) {
    const before = matched;
    matched = before.map((_, count) =>
      part === '#'
        ? before.slice(0, count + 1).includes(true)
        : before[count - 1] === true && (part === '*' || part === words[count - 1]),
    );
  }
  return matched[words.length] === true;
}
