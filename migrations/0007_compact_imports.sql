-- Stores two parts of an imported run in less room: its external id, and the figures that its
-- source reported under names of its own, such as mean_ms.
--
-- kerneldb defines shortest_text() while it migrates. SQLite's own text for a number may round it,
-- and a run's digest covers every bit.

-- Text that many runs repeat.
CREATE TABLE texts (
  id INTEGER PRIMARY KEY,
  text TEXT NOT NULL UNIQUE
);

-- Figures whose run was deleted by hand are left behind, since they would break a foreign key.
CREATE TEMP TABLE old_metrics AS
SELECT x.run, json_group_array(n.text) AS names,
  '[' || group_concat(shortest_text(x.value), ',') || ']' AS figures
FROM native_metrics AS x CROSS JOIN names AS n ON n.id = x.name
WHERE x.run IN (SELECT id FROM runs) GROUP BY x.run;
DROP TABLE native_metrics;

-- sourceNative.metrics, as two JSON lists of one length. The runs of a file have the same names.
CREATE TABLE native_metrics (
  run INTEGER PRIMARY KEY REFERENCES runs,
  names INTEGER NOT NULL REFERENCES texts,
  figures TEXT NOT NULL
);
INSERT OR IGNORE INTO texts (text) SELECT names FROM old_metrics;
INSERT INTO native_metrics
SELECT run, (SELECT id FROM texts WHERE text = names), figures FROM old_metrics;
DROP TABLE old_metrics;

-- They are cut as bytes, since SQLite takes a text to end at its first NUL.
CREATE TEMP TABLE old_ids AS
SELECT id, coalesce(CAST(substr(bytes, 1, cut) AS TEXT), '') AS head,
  coalesce(CAST(substr(bytes, cut + 1) AS TEXT), '') AS tail
FROM (
  SELECT id, bytes, coalesce(one + nullif(instr(substr(bytes, one + 1), x'2F'), 0), 0) AS cut
  FROM (SELECT id, CAST(text AS BLOB) AS bytes, instr(CAST(text AS BLOB), x'2F') AS one FROM names)
) AS parts
WHERE EXISTS (SELECT 1 FROM runs WHERE external_id = parts.id);

-- `names` is renamed before it is dropped, because that points the foreign key of `runs` at the new
-- table without rewriting a run. A legacy renaming leaves the views reading `names`, which becomes a
-- view below.
PRAGMA defer_foreign_keys = ON;
PRAGMA legacy_alter_table = ON;
ALTER TABLE names RENAME TO external_ids;
PRAGMA legacy_alter_table = OFF;
DROP TABLE external_ids;

-- An id such as gpu7/torch/level1/19_ReLU.py is cut after its second slash. Its head then says who
-- was measured, and its tail on what, and each is shared by many ids. With fewer slashes, the head
-- is empty.
CREATE TABLE external_ids (
  id INTEGER PRIMARY KEY,
  head INTEGER NOT NULL REFERENCES texts,
  tail INTEGER NOT NULL REFERENCES texts,
  UNIQUE (head, tail)
);
INSERT OR IGNORE INTO texts (text) SELECT head FROM old_ids UNION ALL SELECT tail FROM old_ids;
INSERT INTO external_ids
SELECT o.id, head.id, tail.id
FROM old_ids AS o
CROSS JOIN texts AS head ON head.text = o.head CROSS JOIN texts AS tail ON tail.text = o.tail;
DROP TABLE old_ids;

-- Each external id, whole, for `run_details`.
CREATE VIEW names AS
SELECT id,
  (SELECT text FROM texts WHERE id = head) || (SELECT text FROM texts WHERE id = tail) AS text
FROM external_ids;

-- The planner is told that there are only 20 external ids. With a true figure, it would answer
-- `WHERE external_id = ?` by reading every run, and not the far smaller table of ids.
ANALYZE sqlite_master;
DELETE FROM sqlite_stat1 WHERE tbl = 'names';
INSERT INTO sqlite_stat1 (tbl, idx, stat) VALUES
  ('texts', NULL, '1000'),
  ('external_ids', 'sqlite_autoindex_external_ids_1', '20 4 1');
ANALYZE sqlite_master;
