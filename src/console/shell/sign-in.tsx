import { useMutation } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { Mistake } from '../controls/callout';
import { TextField } from '../controls/fields';
import { Form } from '../controls/form';
import { call, keepToken } from '../rest/client';
import { INFO, queryClient } from '../rest/queries';
import type { Info } from '../rest/types';
import logo from './logo.svg';

async function signIn(token: string): Promise<void> {
  if (!/^[!-~]+$/.test(token)) throw new Error('A token has no spaces or special letters');
  keepToken(token);
  const info = await call<Info>('GET', INFO);
  if (info.caller.role === 'client')
    throw new Error('This is a client’s token. The console needs a viewer’s or an operator’s');
  queryClient.setQueryData([INFO], info);
}

/** Loading the page again leaves nothing that was read in memory. */
export function signOut(): void {
  keepToken(null);
  location.reload();
}

export function SignIn(): ReactNode {
  const [token, setToken] = useState('');
  const { mutate, error, isPending } = useMutation({
    mutationFn: signIn,
    onError: () => keepToken(null),
  });
  return (
    <main className="sign-in">
      <title>Sign in · dead-letter-channel</title>
      <Form className="card stack padded" submit={() => mutate(token.trim())} isPending={isPending}>
        <img src={logo} alt="" width={40} height={40} />
        <h1>Sign in to dead-letter-channel</h1>
        <TextField
          label="Token"
          type="password"
          autoComplete="current-password"
          hint="A viewer’s or an operator’s. Only this tab keeps it."
          required
          autoFocus
          value={token}
          onChange={setToken}
        />
        <Mistake error={error} />
        <button className="primary" aria-busy={isPending}>
          Sign in
        </button>
      </Form>
    </main>
  );
}
