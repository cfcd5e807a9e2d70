-- Relations that a proxy has seen hold private rows. PostgreSQL keeps rows and statistics past a change of policy.
CREATE TABLE pacsql.once_private (relation regclass PRIMARY KEY, is_public boolean NOT NULL);
