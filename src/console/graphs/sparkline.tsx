import type { ReactNode } from 'react';
import type { Tone } from '../controls/callout';

const WIDTH = 120;
const HEIGHT = 28;
/** A line is drawn to at least this scale, so that a few messages do not look like a flood. */
const LOWEST_TOP = 25;

interface Props {
  label: string;
  /** Oldest first. */
  values: number[];
  tone: Tone;
}

function Frame({
  label,
  tone,
  children,
}: Omit<Props, 'values'> & { children: ReactNode }): ReactNode {
  return (
    <svg
      className={`spark ${tone}`}
      viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
      role="img"
      aria-label={label}
    >
      <path className="base" d={`M0 ${HEIGHT - 0.5}H${WIDTH}`} />
      {children}
    </svg>
  );
}

function heightsOf(values: number[], lowestTop = 1): number[] {
  const top = Math.max(lowestTop, ...values);
  // A bar has a least height, so that one failure among thousands of messages still shows.
  return values.map((value) => value && Math.max(2, (value / top) * (HEIGHT - 3)));
}

export function SparkBars({ values, ...frame }: Props): ReactNode {
  const step = WIDTH / values.length;
  return (
    <Frame {...frame}>
      {heightsOf(values).map((height, index) => (
        <rect
          key={index}
          x={index * step}
          y={HEIGHT - height}
          width={step * 0.75}
          height={height}
        />
      ))}
    </Frame>
  );
}

export function SparkLine({ values, ...frame }: Props): ReactNode {
  const heights = heightsOf(values.length === 1 ? [...values, ...values] : values, LOWEST_TOP);
  const line = heights
    .map((height, index) => `${(index * WIDTH) / (heights.length - 1)},${HEIGHT - 1 - height}`)
    .join(' ');
  return (
    <Frame {...frame}>
      <polygon points={`0,${HEIGHT} ${line} ${WIDTH},${HEIGHT}`} />
      <polyline points={line} />
    </Frame>
  );
}
