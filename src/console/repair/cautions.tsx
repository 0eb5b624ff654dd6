import type { ReactNode } from 'react';
import { cautionsOf } from '../../common/repair-words';
import { Callout } from '../controls/callout';
import type { DryRun, Job } from '../rest/types';

export function Cautions({ action, report }: { action: Job['action']; report: DryRun }): ReactNode {
  return cautionsOf(action, report, 'go back and choose “Use a new message id”').map((caution) => (
    <Callout key={caution} tone="warn" title={caution} />
  ));
}
