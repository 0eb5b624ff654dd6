import type { Case, Median, Suite, Target } from '../harness/suite';
import { METRICS, type Figures, type Metric } from './metrics';
import { spreadOf, type Spread } from './statistics';

export type Summary = ReturnType<typeof summarise>;

/** Plain data, for both the tables and the JSON file. Targets are judged on medians. */
export function summarise(
  { name, title, tables = [METRICS], targets }: Suite,
  samples: Map<Case, Figures[]>,
) {
  const median: Median = (of, metric) => spreadsOf(samples.get(of) ?? [])[metric]?.median ?? NaN;
  return {
    name,
    title,
    tables,
    cases: [...samples].map(([{ label }, rounds]) => ({ label, ...spreadsOf(rounds), rounds })),
    targets: targets.map((target) => verdictOn(target, median)),
  };
}

function spreadsOf(rounds: Figures[]) {
  const spreads: Partial<Record<Metric, Spread>> = {};
  for (const metric of METRICS) {
    const values = rounds.flatMap((figures) => figures[metric] ?? []);
    if (values.length > 0) spreads[metric] = spreadOf(values);
  }
  return spreads;
}

function verdictOn(target: Target, median: Median) {
  const { value, must, limit } = target.judge(median);
  const met = { '≥': value >= limit, '≤': value <= limit, '<': value < limit }[must];
  const verdict = Number.isNaN(value) ? 'not measured' : met ? 'met' : 'MISSED';
  return { label: target.label, unit: target.unit, value, must, limit, verdict };
}
