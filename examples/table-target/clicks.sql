CREATE TABLE clicks (
  visitor text NOT NULL,
  amount  numeric(12, 2),
  seen_at timestamptz NOT NULL DEFAULT now()
);
