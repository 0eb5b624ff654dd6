import type { Job } from '../rest/types';
import { counted, span } from '../wording/amounts';

const VERBS = { replay: 'Replay', discard: 'Discard', restore: 'Restore' };

export function titleOf({ action, total }: Job): string {
  return `${VERBS[action]} ${counted(total, 'dead letter')}`;
}

export function timeLeft({ state, secondsLeft }: Job): string {
  return state === 'running' && secondsLeft !== null ? span(secondsLeft * 1000) : '–';
}
