-- What the runner found out about a run, and which run it was derived from. All of it lies outside
-- the run's digest, and under its seal. Imported runs have no rows here.

CREATE TABLE findings (
  run INTEGER PRIMARY KEY REFERENCES runs,
  stage TEXT, -- at which it failed: compile, load, setup, check or timing
  -- The share of a call's computing time that was spent in the implementation's own kernels.
  custom_share REAL CHECK (custom_share BETWEEN 0 AND 1)
);

-- The errors that a compiler or Python reported, at their places in the user's source.
CREATE TABLE diagnostics (
  run INTEGER NOT NULL REFERENCES findings,
  position INTEGER NOT NULL,
  file TEXT NOT NULL,
  line INTEGER,
  message TEXT NOT NULL,
  PRIMARY KEY (run, position)
) WITHOUT ROWID;

-- The first wrong element of the call that failed.
CREATE TABLE mismatches (
  run INTEGER PRIMARY KEY REFERENCES findings,
  output TEXT NOT NULL,
  element TEXT NOT NULL, -- its index, as a JSON list
  actual REAL, -- NULL if it is not finite, and so is the next
  expected REAL,
  wrong INTEGER NOT NULL,
  compared INTEGER NOT NULL
);

-- The PyTorch operators that one call of a module used.
CREATE TABLE operator_calls (
  run INTEGER NOT NULL REFERENCES findings,
  operator TEXT NOT NULL,
  calls INTEGER NOT NULL,
  PRIMARY KEY (run, operator)
) WITHOUT ROWID;

-- `run --parent`
CREATE TABLE parents (
  run INTEGER PRIMARY KEY REFERENCES runs,
  parent BLOB NOT NULL CHECK (length(parent) = 32) -- a run's digest, which this file may lack
);

CREATE VIEW run_findings AS
SELECT
  lower(hex(substr(r.digest, 1, 8))) AS run_id, f.stage, f.custom_share,
  m.output, m.element, m.actual, m.expected, m.wrong, m.compared
FROM findings AS f JOIN runs AS r ON r.id = f.run LEFT JOIN mismatches AS m ON m.run = f.run;

CREATE VIEW run_diagnostics AS
SELECT lower(hex(substr(r.digest, 1, 8))) AS run_id, d.file, d.line, d.message
FROM diagnostics AS d JOIN runs AS r ON r.id = d.run;

CREATE VIEW run_operators AS
SELECT lower(hex(substr(r.digest, 1, 8))) AS run_id, o.operator, o.calls
FROM operator_calls AS o JOIN runs AS r ON r.id = o.run;

-- One row for each run that has a parent. `depth` counts its ancestors, and `root_id` is the first.
-- Notes from elsewhere could name each other as parents; such runs have no root, and no row.
CREATE VIEW run_lineage AS
WITH RECURSIVE
  links AS MATERIALIZED (
    SELECT lower(hex(substr(r.digest, 1, 8))) AS run_id,
      lower(hex(substr(p.parent, 1, 8))) AS parent_id, r.sample
    FROM parents AS p JOIN runs AS r ON r.id = p.run),
  chains AS (
    SELECT run_id, parent_id, parent_id AS root_id, 1 AS depth, sample FROM links
    WHERE parent_id NOT IN (SELECT run_id FROM links)
    UNION ALL
    SELECT l.run_id, l.parent_id, c.root_id, c.depth + 1, l.sample
    FROM chains AS c JOIN links AS l ON l.parent_id = c.run_id)
SELECT * FROM chains;
