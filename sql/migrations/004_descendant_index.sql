-- A statement's check looks up only the relations that it names.
CREATE INDEX ON pacsql.descendant (relation);
