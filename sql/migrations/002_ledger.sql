-- A stored answer is readable only by the release that packed it.
DELETE FROM pacsql.stored_answer;
