-- Two indexes of `runs` hold all that their questions need, since a series' rows lie far apart.

-- An entrant's history in a group, in the order in which its runs displace one another. A digest
-- covers the first three columns, so this also finds a run that arrives again, on the page where a
-- new one goes.
DROP INDEX runs_by_entry;
CREATE INDEX runs_by_entry ON runs (
  comparison_group, entrant, observed_at, digest,
  provenance, implementation, status, trial, value, ci_low_ns, ci_high_ns);

-- An observation that is imported again, by two of its figures; and an external id's newest run.
DROP INDEX runs_by_external_id;
CREATE INDEX runs_by_external_id ON runs (external_id, value, maximum_ns, observed_at)
  WHERE external_id IS NOT NULL;

ANALYZE sqlite_master;
INSERT INTO sqlite_stat1 (tbl, idx, stat) VALUES
  ('runs', 'runs_by_entry', '1000000 170 55 1 1 1 1 1 1 1 1 1'),
  ('runs', 'runs_by_external_id', '1000000 50 1 1 1');
ANALYZE sqlite_master;
