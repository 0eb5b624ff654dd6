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
  // Once it is known, a failure to read it again is for the layout to report.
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
