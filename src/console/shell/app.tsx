import type { ReactNode } from 'react';
import { Loaded } from '../controls/loaded';
import { isRefusedToken } from '../rest/client';
import { INFO, useRead } from '../rest/queries';
import type { Info } from '../rest/types';
import { InfoContext } from './caller';
import { Layout } from './layout';
import { Routes } from './routes';
import { SignIn } from './sign-in';

export function App(): ReactNode {
  const info = useRead<Info>(INFO);
  if (isRefusedToken(info.error) || info.data?.caller.role === 'client') return <SignIn />;
  // Once the caller is known, keep the page. The layout reports any later failure to read it.
  const query = { ...info, error: info.data ? null : info.error };
  return (
    <Loaded query={query}>
      {(data) => (
        <InfoContext value={data}>
          <Layout>
            <Routes />
          </Layout>
        </InfoContext>
      )}
    </Loaded>
  );
}
