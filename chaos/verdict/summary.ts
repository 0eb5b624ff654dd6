import type { Result } from '../campaign';
import type { Options } from '../options';

const EXAMPLES = 5;

export function summaryOf({ seed, sabotage }: Options, result: Result) {
  const { evidence, faults, violations, setbacks } = result;
  const taken = evidence.posts.filter(({ wasTaken }) => wasTaken);
  const takenAgain = taken.length - new Set(taken.map(({ id }) => id)).size;
  const reopened = evidence.deadLetters.filter((letter) => letter.reopened > 0).length;
  const broken = Object.entries(violations).map(
    ([rule, ids]) => `\n  ${rule}: ${ids.length} (${ids.slice(0, EXAMPLES).join(', ')})`,
  );
  return Object.entries({
    Seed: `${seed}${sabotage ? ', sabotaged' : ''}`,
    Versions: result.versions,
    Messages: tally(evidence.ledger.map(({ kind }) => kind)),
    Faults: tally(faults.map(({ kind }) => kind)),
    'Dead letters': tally(evidence.deadLetters.map(({ status }) => status)),
    'Replay jobs': tally(evidence.jobs.map(({ state }) => state)),
    Producer: `${setbacks.resends} publishes tried again, blocked by ${setbacks.blocks} alarms`,
    Repeats: `${takenAgain} posts taken again, ${reopened} dead letters opened again`,
    Time: `${seconds(result.faultTime)} of faults, then ${seconds(result.recoveryTime)} to the verdict`,
    Violations: broken.join('') || 'none',
  })
    .map(([label, value]) => `${label.padEnd(14)}${value}`)
    .join('\n');
}

function tally(names: string[]) {
  const parts = [...new Set(names)]
    .sort()
    .map((name) => `${name} ${names.filter((other) => other === name).length}`);
  return parts.length > 0 ? `${names.length}: ${parts.join(', ')}` : '0';
}

function seconds(milliseconds: number) {
  return `${Math.round(milliseconds / 1000)} s`;
}
