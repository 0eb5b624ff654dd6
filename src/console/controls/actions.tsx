import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { refreshAll, useChange } from '../rest/queries';
import { Dialog, Opener, type Closable } from './dialog';
import { announce } from './notice';

interface Action {
  words: string;
  /** Resolves to what the user should be told, if anything. */
  act: () => Promise<string | undefined>;
}

interface ActionProps extends Action {
  /** Nothing is read again after it, so a list stays still. */
  changesNothing?: boolean;
}

/** For what needs no confirmation. */
export function ActionButton({ words, act, changesNothing }: ActionProps): ReactNode {
  const { mutate, isPending } = useMutation({
    mutationFn: act,
    onSuccess: (outcome) => outcome && announce(outcome),
    onError: ({ message }) => announce(`${words} failed: ${message}`, { isLasting: true }),
    onSettled: changesNothing ? undefined : refreshAll,
  });
  return (
    <button aria-busy={isPending} onClick={() => isPending || mutate()}>
      {words}
    </button>
  );
}

type Question = Action & { title: string; children: ReactNode };

/** For what cannot be undone. */
export function ConfirmButton(question: Question): ReactNode {
  return (
    <Opener words={question.words}>
      {(close) => <Confirmation {...question} close={close} />}
    </Opener>
  );
}

function Confirmation({ words, act, title, close, children }: Question & Closable): ReactNode {
  const action = useChange(act, (outcome) => {
    close();
    if (outcome) announce(outcome);
  });
  return (
    <Dialog isDangerous verb={words} {...{ title, action, close }}>
      <p>{children}</p>
    </Dialog>
  );
}
