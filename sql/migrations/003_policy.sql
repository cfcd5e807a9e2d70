-- ON NULL OWN UNIT. Links declared earlier take the new default.
ALTER TABLE pacsql.clause ADD nulls_own_unit boolean NOT NULL DEFAULT false;
