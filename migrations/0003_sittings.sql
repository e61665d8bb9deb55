-- Sittings: runs that were timed in turns, and so are compared by their paired ratios.

-- A run's place in its sitting. It lies outside the run's digest, and under its seal. Imported runs
-- have no row here.
CREATE TABLE seats (
  run INTEGER PRIMARY KEY REFERENCES runs,
  sitting TEXT NOT NULL,
  number INTEGER NOT NULL CHECK (number >= 0), -- 0 takes part in every heat
  is_baseline INTEGER NOT NULL CHECK (is_baseline IN (0, 1)), -- `run --against` named it
  against BLOB CHECK (length(against) = 32), -- its baseline's digest, which this file may lack
  -- The yardstick: two fixed pieces of work, whose times show how far the machine drifts.
  memory_ns REAL CHECK (memory_ns > 0),
  arithmetic_ns REAL CHECK (arithmetic_ns > 0),
  drift REAL CHECK (drift >= 0), -- the fraction that the run's interval allows for that
  drift_is_assumed INTEGER CHECK (drift_is_assumed IN (0, 1)),
  warning TEXT,
  CHECK ((memory_ns IS NULL) = (arithmetic_ns IS NULL)),
  CHECK ((drift IS NULL) = (drift_is_assumed IS NULL))
);

-- A run's time over that of each lower seat in its heat, with the 95% interval.
CREATE TABLE paired_ratios (
  run INTEGER NOT NULL REFERENCES seats,
  position INTEGER NOT NULL,
  seat INTEGER NOT NULL CHECK (seat >= 0),
  ratio REAL NOT NULL,
  low REAL NOT NULL,
  high REAL NOT NULL,
  PRIMARY KEY (run, position),
  CHECK (0 < low AND low <= ratio AND ratio <= high)
) WITHOUT ROWID;

DROP VIEW results;
CREATE VIEW results AS
SELECT
  run_id, run_digest, external_id, source, campaign, sample, operation, problem, level, family,
  workload, dtype, implementation, project, revision, git_commit, hardware, host, threads,
  protocol, status, message, evidence, metric, statistic, value, unit, latency_ms, ci_low, ci_high,
  samples, observed_at, last_observed_at, standing, stale, superseded, retracted, rank,
  comparison_key, operation_digest, workload_digest, implementation_digest, protocol_digest,
  environment_digest, (SELECT sitting FROM seats WHERE run = run_row) AS sitting
FROM run_details;
