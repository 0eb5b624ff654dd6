import { useId, useLayoutEffect, useRef, useState, type ReactNode } from 'react';
import { Mistake } from './callout';
import { Form } from './form';

export interface Closable {
  close: () => void;
}

interface Props extends Closable {
  title: string;
  /** The words on the button that does it. */
  verb: string;
  action: { mutate: () => void; isPending: boolean; error: Error | null };
  disabled?: boolean;
  isDangerous?: boolean;
  isWide?: boolean;
  back?: () => void;
  children: ReactNode;
}

/** A form in the browser's own modal dialog, which keeps the focus in and closes on Escape. */
export function Dialog({
  title,
  verb,
  action,
  close,
  back,
  children,
  disabled,
  isDangerous,
  isWide,
}: Props): ReactNode {
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing it before it is removed gives the focus back to the button that opened it.
    return () => element?.close();
  }, []);

  return (
    <dialog
      ref={dialog}
      aria-labelledby={id}
      className={isWide ? 'wide' : undefined}
      onCancel={close}
    >
      <Form submit={() => action.mutate()} isPending={action.isPending}>
        <h2 id={id}>{title}</h2>
        <div className="stack">{children}</div>
        <Mistake error={action.error} />
        <div className="row end">
          <button type="button" onClick={back ?? close}>
            {back ? 'Back' : 'Close'}
          </button>
          <button
            className={isDangerous ? 'danger' : 'primary'}
            disabled={disabled}
            aria-busy={action.isPending}
          >
            {verb}
          </button>
        </div>
      </Form>
    </dialog>
  );
}

interface OpenerProps {
  words: string;
  isPrimary?: boolean;
  children: (close: () => void) => ReactNode;
}

/** A button, and the dialog that it opens afresh each time. */
export function Opener({ words, isPrimary, children }: OpenerProps): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button className={isPrimary ? 'primary' : undefined} onClick={() => setOpen(true)}>
        {words}
      </button>
      {isOpen && children(() => setOpen(false))}
    </>
  );
}
