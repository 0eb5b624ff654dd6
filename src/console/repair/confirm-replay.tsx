import { useEffect, useState, type ReactNode } from 'react';
import { useLocation } from 'wouter';
import { counted } from '../../common/text';
import { Dialog, type Closable } from '../controls/dialog';
import { useChange } from '../rest/queries';
import type { DryRun } from '../rest/types';
import { DryRunReport } from './dry-run-report';
import { useStartJob, type Order } from './start-job';

/** Longer than the gap in a double click, and shorter than anyone needs to read the report. */
const ARMED_AFTER = 700;

interface Props extends Closable {
  /** What the dry run was given. */
  order: Order;
  report: DryRun;
  back: () => void;
}

/**
 * The press that asked for the dry run must not confirm it as well. So the button starts disabled,
 * stands on the other side, and leaves the focus to the report, where a held Enter does nothing.
 */
export function ConfirmReplay({ order, report, back, close }: Props): ReactNode {
  const [, navigate] = useLocation();
  const startJob = useStartJob();
  const action = useChange(
    () => startJob({ ...order, filter: report.filter }),
    ({ id }) => navigate(`/jobs/${id}`),
  );
  const [isArmed, setArmed] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setArmed(true), ARMED_AFTER);
    return () => clearTimeout(timer);
  }, []);

  const { total, destinations } = report;
  const where =
    destinations.length === 1
      ? (destinations[0]?.queue ?? 'an unknown queue')
      : counted(destinations.length, 'queue');
  return (
    <div className="boxless confirms-left">
      <Dialog
        isWide
        title="Confirm the replay"
        verb={`Replay ${counted(total, 'dead letter')} to ${where}`}
        disabled={total === 0 || !isArmed}
        {...{ action, back, close }}
      >
        <section className="stack" aria-label="What the dry run found" tabIndex={0}>
          <DryRunReport report={report} isPatched={order.patch !== undefined} />
        </section>
      </Dialog>
    </div>
  );
}
