-- What `kerneldb profile` found. Like the findings, it lies outside the run's digest, and under its
-- seal.

CREATE TABLE profiles (
  run INTEGER PRIMARY KEY REFERENCES findings,
  profiler TEXT NOT NULL, -- sampling or nsight_compute
  bound TEXT, -- the ceiling that the kernel is nearer to: memory or arithmetic
  memory_share REAL, -- how much of that ceiling it reaches, and so is the next
  arithmetic_share REAL,
  remarks TEXT NOT NULL -- a JSON list of sentences
);

-- The lines of source, functions of libraries or GPU kernels that took most time.
CREATE TABLE hot_spots (
  run INTEGER NOT NULL REFERENCES profiles,
  position INTEGER NOT NULL,
  function TEXT NOT NULL,
  file TEXT,
  line INTEGER,
  share REAL NOT NULL,
  PRIMARY KEY (run, position)
) WITHOUT ROWID;

-- What the hardware counted in one call.
CREATE TABLE counters (
  run INTEGER NOT NULL REFERENCES profiles,
  position INTEGER NOT NULL,
  name TEXT NOT NULL,
  value REAL NOT NULL,
  unit TEXT NOT NULL,
  PRIMARY KEY (run, position)
) WITHOUT ROWID;

CREATE VIEW run_profiles AS
SELECT
  lower(hex(substr(r.digest, 1, 8))) AS run_id, p.profiler, p.bound, p.memory_share,
  p.arithmetic_share, p.remarks
FROM profiles AS p JOIN runs AS r ON r.id = p.run;

CREATE VIEW run_hot_spots AS
SELECT lower(hex(substr(r.digest, 1, 8))) AS run_id, h.file, h.line, h.function, h.share
FROM hot_spots AS h JOIN runs AS r ON r.id = h.run;

CREATE VIEW run_counters AS
SELECT lower(hex(substr(r.digest, 1, 8))) AS run_id, c.name, c.value, c.unit
FROM counters AS c JOIN runs AS r ON r.id = c.run;
