-- Private materialized views.

CREATE TABLE pacsql.private_view (
  -- The ordinary table that holds its rows. A regclass follows a rename, and is dumped as a name.
  relation regclass PRIMARY KEY,
  build uuid NOT NULL,
  built_at timestamptz NOT NULL,
  built_by name NOT NULL,
  max_age interval NOT NULL,
  -- What REFRESH repeats.
  recipe jsonb NOT NULL,
  -- The tables that it read, and their names then.
  sources regclass[] NOT NULL,
  source_names text[] NOT NULL,
  -- Which queries its cells can answer, and the cells.
  labels jsonb NOT NULL,
  content json NOT NULL
);

-- For a build of a view: its table, once it has one, and its price in the currency of the budgets.
ALTER TABLE pacsql.release_spending ADD published regclass, ADD rho pacsql.amount, ADD key_delta pacsql.amount;

-- The group keys that a query selected, which later ones by the same keys need not select again.
CREATE TABLE pacsql.released_keys (
  scope text,
  payers bigint[],
  released_at timestamptz NOT NULL,
  content text NOT NULL,
  PRIMARY KEY (scope, payers)
);
