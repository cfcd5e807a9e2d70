-- The ledger in one currency. A budget's row now holds only what a DBA declares, and queries write to another, so that
-- they never wait for a DBA's transaction.

-- A stored answer is readable only by the release that packed it.
DELETE FROM pacsql.stored_answer;
ALTER TABLE pacsql.stored_answer
  -- The log entry that paid for it, and the budgets that did.
  ADD entry bigint NOT NULL UNIQUE,
  ADD payers bigint[] NOT NULL,
  -- Which other questions its cells may serve.
  ADD scopes text[] NOT NULL,
  ADD labels text;
CREATE INDEX stored_answer_by_fingerprint ON pacsql.stored_answer (fingerprint);
CREATE INDEX stored_answer_by_scope ON pacsql.stored_answer USING gin (scopes) WITH (fastupdate = off);

DELETE FROM pacsql.role_setting WHERE setting = 'pac_hash_repair';
DELETE FROM pacsql.budget WHERE id = 0;

CREATE TABLE pacsql.spending (
  budget bigint PRIMARY KEY,
  -- The rest counts only if the budget's period began no later than this.
  since timestamptz NOT NULL DEFAULT '-infinity',
  rho pacsql.amount NOT NULL DEFAULT 0,
  delta pacsql.amount NOT NULL DEFAULT 0,
  -- The highest order at which all of it holds. NULL for every order.
  renyi_order float8,
  queries bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 50);

-- A row stops every query that one of `payers` would pay for.
CREATE TABLE pacsql.suspension (
  entry bigint PRIMARY KEY,
  role_name name NOT NULL,
  payers bigint[] NOT NULL
);

CREATE TABLE pacsql.refusal_count (asker bigint PRIMARY KEY, day date NOT NULL, refusals integer NOT NULL);

-- One row. NULL keeps the log for good, which is what a log that was begun without a limit goes on doing.
CREATE TABLE pacsql.log_retention (only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row), keep interval);
INSERT INTO pacsql.log_retention (keep)
SELECT CASE WHEN NOT EXISTS (SELECT FROM pacsql.query_log) THEN interval '1 year' END;

-- Format 1 kept a limit in each unit, whether or not one was written: a bare amount set both, and what was left out
-- was 0.25 nats or an epsilon of 10. Those that bound nobody under the budget are dropped.
CREATE TABLE pacsql.converted AS
WITH RECURSIVE holder AS (
  SELECT b.id, coalesce(
    (SELECT oid FROM pg_roles WHERE oid = b.role_oid AND b.home = b.tableoid),
    (SELECT oid FROM pg_roles WHERE rolname = b.role_name)) AS role
  FROM pacsql.budget b WHERE declared
), below (id, role) AS (
  TABLE holder UNION SELECT id, m.member FROM below JOIN pg_auth_members m ON m.roleid = role
), analyst AS (
  SELECT id, role FROM below JOIN pg_roles r ON r.oid = role
  WHERE rolcanlogin AND NOT pg_has_role(role, 'pacsql_admin', 'MEMBER')
), covered AS (
  TABLE analyst UNION ALL SELECT * FROM holder WHERE id NOT IN (SELECT id FROM analyst)
), above (role, source, depth) AS (
  SELECT role, role, 0 FROM covered
  UNION SELECT role, m.roleid, depth + 1 FROM above JOIN pg_auth_members m ON m.member = source
), mode AS (
  SELECT DISTINCT ON (role) role, s.value
  FROM above JOIN pg_roles r ON r.oid = source
  JOIN pacsql.role_setting s ON s.setting = 'privacy_mode' AND s.role_name = r.rolname
  ORDER BY role, depth
), modes AS (
  SELECT id, bool_and(coalesce(value, 'pac') = 'pac') AS pac, bool_and(coalesce(value, 'pac') <> 'pac') AS dp
  FROM covered LEFT JOIN mode USING (role) GROUP BY id
)
SELECT id,
  CASE WHEN declared AND NOT (dp AND nats_budget IN (epsilon_budget, 0.25)) THEN nats_budget END AS nats,
  CASE WHEN declared AND NOT (pac AND epsilon_budget IN (nats_budget, 10)) THEN epsilon_budget END AS epsilon,
  least(2, coalesce((spent).nats / nullif(nats_budget, 0), sign((spent).nats)) + least(
    coalesce((spent).epsilon / nullif(epsilon_budget, 0), sign((spent).epsilon)),
    coalesce((spent).rho / nullif(rho_budget, 0), sign((spent).rho)))) AS share
FROM pacsql.budget LEFT JOIN modes USING (id);

-- The share that was spent stays the same. A nat is a rho of 4, and `rho_budget` is what the epsilon holds.
INSERT INTO pacsql.spending
SELECT id, since,
  round(share * coalesce(least(4 * nats, CASE WHEN epsilon IS NOT NULL THEN rho_budget END), 1), 15),
  (spent).delta, CASE WHEN (spent).nats > 0 THEN 4 END, queries
FROM pacsql.budget JOIN pacsql.converted USING (id);

ALTER TABLE pacsql.query_log
  DROP CONSTRAINT query_log_outcome_check,
  ADD CONSTRAINT query_log_outcome_check
    CHECK (outcome IN ('running', 'answered', 'replayed', 'failed', 'refused', 'changed', 'exact')),
  ALTER mode DROP NOT NULL,
  -- Differs from `role_name` after SET ROLE.
  ADD login name,
  ADD reason text,
  -- What was paid, and the same as people read it.
  ADD rho pacsql.amount NOT NULL DEFAULT 0,
  ADD key_delta pacsql.amount NOT NULL DEFAULT 0,
  ADD nats float8 DEFAULT 0,
  ADD epsilon float8 DEFAULT 0,
  ADD delta float8 DEFAULT 0,
  ADD share float8 DEFAULT 0;
DROP INDEX pacsql.query_log_running;
-- An old entry has only the unit of its mode.
UPDATE pacsql.query_log SET login = role_name, share = NULL,
  nats = CASE WHEN mode = 'pac' THEN (cost).nats END,
  epsilon = CASE WHEN mode <> 'pac' THEN (cost).epsilon END,
  delta = CASE WHEN mode <> 'pac' THEN (cost).delta END;
ALTER TABLE pacsql.query_log DROP cost, DROP fingerprint, ALTER login SET NOT NULL;

-- A limit is now NULL unless it was declared. `since` is when a DBA last cleared what was spent, and `first_refill`
-- anchors the schedule.
ALTER TABLE pacsql.budget
  DROP rho_budget, DROP spent, DROP queries, DROP exhausted, DROP marks,
  ALTER nats_budget DROP NOT NULL, ALTER nats_budget DROP DEFAULT,
  ALTER epsilon_budget DROP NOT NULL, ALTER epsilon_budget DROP DEFAULT,
  ALTER delta_budget DROP NOT NULL, ALTER delta_budget DROP DEFAULT,
  RESET (fillfactor);
ALTER TABLE pacsql.budget RENAME next_refill TO first_refill;
UPDATE pacsql.budget b SET nats_budget = nats, epsilon_budget = epsilon, delta_budget =
  CASE WHEN declared AND (delta_budget <> 1e-4 OR coalesce(nats, epsilon) IS NULL) THEN delta_budget END
FROM pacsql.converted c WHERE c.id = b.id;

DROP TABLE pacsql.converted;
DROP FUNCTION pacsql.no_cost, pacsql.draw_marks, pacsql.rho_within;
DROP FUNCTION IF EXISTS pacsql.renyi_orders;
DROP TYPE pacsql.cost;
