-- Relations that have held private rows, or statistics of them. PostgreSQL keeps both past a change of policy.
CREATE TABLE pacsql.once_private (relation regclass PRIMARY KEY);
