import { useId, type ReactNode } from 'react';
import { Link } from 'wouter';

interface Titled {
  title: string;
  actions?: ReactNode;
  children?: ReactNode;
}

interface ScreenProps extends Titled {
  about?: ReactNode;
  badge?: ReactNode;
  /** The way here, as words and addresses. */
  trail?: [string, string][];
}

export function Screen({ title, about, badge, trail, actions, children }: ScreenProps): ReactNode {
  return (
    <>
      <title>{`${title} · dead-letter-channel`}</title>
      <header className="screen-head">
        <div>
          {trail && (
            <nav aria-label="Breadcrumb" className="trail">
              {trail.map(([words, href]) => (
                <Link key={href} href={href}>
                  {words}
                </Link>
              ))}
            </nav>
          )}
          <div className="row">
            <h1>{title}</h1>
            {badge}
          </div>
          {about && <p className="quiet">{about}</p>}
        </div>
        <div className="row">{actions}</div>
      </header>
      {children}
    </>
  );
}

export function Card({ title, actions, children }: Titled): ReactNode {
  const id = useId();
  return (
    <section className="card" aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        <div className="row">{actions}</div>
      </header>
      {children}
    </section>
  );
}

export function Empty({ title, children }: Titled): ReactNode {
  return (
    <div className="empty">
      <strong>{title}</strong>
      <p className="quiet">{children}</p>
    </div>
  );
}
