import { counted } from '../../common/text';
import type { Finding, Verdict } from '../api';
import { collectorFindings, deadLetterFindings, jobFindings } from './dead-letter-findings';
import type { Facts } from './facts';
import { queueFindings } from './queue-findings';
import { riskFindings, serverFindings } from './server-findings';

/** "All is well" is said only when everything could be read, and nothing was found. */
export function verdictOn(facts: Facts): Verdict {
  const all = [
    ...serverFindings(facts),
    ...facts.queues.flatMap((queue) => queueFindings(queue, facts)),
    ...collectorFindings(facts),
    ...jobFindings(facts),
    ...deadLetterFindings(facts),
    ...riskFindings(facts),
  ];
  const isError = ({ severity }: Finding): boolean => severity === 'error';
  const findings = [...all.filter(isError), ...all.filter((finding) => !isError(finding))];
  const [worst] = findings;
  const more = findings.length > 1 ? ` (${counted(findings.length - 1, 'more finding')})` : '';
  return {
    level: worst?.severity ?? 'well',
    headline: worst ? worst.title + more : 'All is well',
    findings,
    instances: facts.instances,
    deadLetters: facts.deadLetters?.reduce((sum, { count }) => sum + count, 0) ?? null,
    origins: originsOf(facts),
  };
}

function originsOf({ origins, deadLetters, queues }: Facts): Verdict['origins'] {
  if (!origins || !deadLetters) return null;
  const open = new Map(deadLetters.map(({ queue, count }) => [queue, count]));
  const ours = new Set<string | null>(queues.map(({ name }) => name));
  return origins.map((queue) => ({
    queue,
    deadLetters: open.get(queue) ?? 0,
    isOurs: ours.has(queue),
  }));
}
