import type { ReactNode } from 'react';
import { useLastError } from '../controls/loaded';
import { isRefusedToken } from '../rest/client';
import { INFO, LIVE, useRead } from '../rest/queries';
import type { Info } from '../rest/types';
import { InfoContext } from './caller';
import { Layout } from './layout';
import { ServiceTrouble } from './outages';
import { Routes } from './routes';
import { SignIn } from './sign-in';

export function App(): ReactNode {
  const info = useRead<Info>(INFO);
  const error = useLastError(info);
  if (isRefusedToken(error) || info.data?.caller.role === 'client') return <SignIn />;
  // Once the caller is known, keep the page. The layout reports any later failure to read it.
  if (!info.data) return <Connecting error={error} />;
  return (
    <InfoContext value={info.data}>
      <Layout>
        <Routes />
      </Layout>
    </InfoContext>
  );
}

function Connecting({ error }: { error: Error | null }): ReactNode {
  // Any failure is tried again here, since a proxy with no instance behind it may answer 404.
  useRead<Info>(INFO, LIVE);
  return (
    <main className="sign-in">
      <title>dead-letter-channel</title>
      <h1>dead-letter-channel</h1>
      <div role="status">
        {error ? (
          <ServiceTrouble error={error} />
        ) : (
          <p className="quiet">Waiting for the service…</p>
        )}
      </div>
    </main>
  );
}
