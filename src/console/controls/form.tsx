import type { ComponentProps, ReactNode } from 'react';

interface Props extends ComponentProps<'form'> {
  submit: () => void;
  /** A second press must not do it twice. */
  isPending?: boolean;
}

export function Form({ submit, isPending, ...form }: Props): ReactNode {
  return (
    <form
      {...form}
      onSubmit={(event) => {
        event.preventDefault();
        if (!isPending) submit();
      }}
    />
  );
}
