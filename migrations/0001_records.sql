-- The schema. Query the views at the end: they are the public interface, and the tables are not.
--
-- In the tables a digest is its 32 bytes, a time is milliseconds since 1970 in UTC, and a column
-- named after another table's row holds that row's `id`. Records are only ever added.
-- Nothing here may need an extension, or a SQLite newer than 3.26.

CREATE TABLE settings (
  name TEXT PRIMARY KEY,
  value TEXT NOT NULL
) WITHOUT ROWID;

-- Where runs came from ---------------------------------------------------------------------------

CREATE TABLE sources (
  id INTEGER PRIMARY KEY,
  slug TEXT NOT NULL UNIQUE,
  title TEXT NOT NULL,
  license TEXT
);

-- Each command that added runs.
CREATE TABLE imports (
  id INTEGER PRIMARY KEY,
  command TEXT NOT NULL,
  description TEXT NOT NULL,
  started_at INTEGER NOT NULL
);

-- What many runs of one import have in common.
CREATE TABLE provenances (
  id INTEGER PRIMARY KEY,
  import INTEGER NOT NULL REFERENCES imports,
  source INTEGER NOT NULL REFERENCES sources,
  host TEXT,
  campaign TEXT,
  native_source TEXT, -- sourceNative.source; NULL for runs without sourceNative
  native_benchmark TEXT CHECK (native_benchmark IS NULL OR native_source IS NOT NULL)
);
CREATE INDEX provenances_by_import ON provenances (import);
CREATE INDEX provenances_by_host ON provenances (host) WHERE host IS NOT NULL;
CREATE INDEX provenances_by_campaign ON provenances (campaign) WHERE campaign IS NOT NULL;

CREATE TABLE labels (
  provenance INTEGER NOT NULL REFERENCES provenances,
  name TEXT NOT NULL,
  value TEXT NOT NULL,
  PRIMARY KEY (provenance, name)
) WITHOUT ROWID;
CREATE INDEX labels_by_value ON labels (name, value);

-- Records that runs share ------------------------------------------------------------------------
-- Their specs are open-ended, so `spec` keeps the canonical JSON that `digest` covers. The other
-- columns are read out of it and of `metadata`.

CREATE TABLE projects (
  id INTEGER PRIMARY KEY,
  slug TEXT NOT NULL UNIQUE,
  name TEXT NOT NULL,
  metadata TEXT NOT NULL,
  spec TEXT NOT NULL
);

CREATE TABLE operations (
  id INTEGER PRIMARY KEY,
  digest BLOB NOT NULL UNIQUE CHECK (length(digest) = 32),
  title TEXT NOT NULL,
  family TEXT NOT NULL,
  problem TEXT, -- KernelBench's number: level3/49
  level INTEGER,
  metadata TEXT NOT NULL,
  spec TEXT NOT NULL
);
CREATE INDEX operations_by_title ON operations (title);
CREATE INDEX operations_by_problem ON operations (problem);

CREATE TABLE workloads (
  id INTEGER PRIMARY KEY,
  digest BLOB NOT NULL UNIQUE CHECK (length(digest) = 32),
  operation INTEGER NOT NULL REFERENCES operations,
  is_suite INTEGER NOT NULL CHECK (is_suite IN (0, 1)),
  label TEXT NOT NULL,
  dtype TEXT,
  correctness_digest BLOB NOT NULL CHECK (length(correctness_digest) = 32),
  metadata TEXT NOT NULL,
  spec TEXT NOT NULL
);
CREATE INDEX workloads_by_operation ON workloads (operation);

CREATE TABLE workload_axes (
  workload INTEGER NOT NULL REFERENCES workloads,
  name TEXT NOT NULL,
  is_scalar INTEGER NOT NULL CHECK (is_scalar IN (0, 1)),
  value NUMERIC NOT NULL,
  PRIMARY KEY (workload, name, is_scalar)
) WITHOUT ROWID;

CREATE TABLE workload_tensors (
  workload INTEGER NOT NULL REFERENCES workloads,
  name TEXT NOT NULL,
  dtype TEXT NOT NULL,
  shape TEXT NOT NULL, -- [128,4096,4095]
  PRIMARY KEY (workload, name)
) WITHOUT ROWID;

-- An implementation's name within its project: what holds a place on a leaderboard.
CREATE TABLE entrants (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  project INTEGER NOT NULL REFERENCES projects,
  UNIQUE (name, project)
);

-- One revision of an entrant, for one operation.
CREATE TABLE implementations (
  id INTEGER PRIMARY KEY,
  digest BLOB NOT NULL UNIQUE CHECK (length(digest) = 32),
  entrant INTEGER NOT NULL REFERENCES entrants,
  operation INTEGER NOT NULL REFERENCES operations,
  revision TEXT,
  git_commit TEXT,
  source_digest BLOB CHECK (length(source_digest) = 32),
  metadata TEXT NOT NULL,
  spec TEXT NOT NULL
);

-- Source files, logs and raw samples.
CREATE TABLE artifacts (
  id INTEGER PRIMARY KEY,
  digest BLOB NOT NULL UNIQUE CHECK (length(digest) = 32),
  content BLOB NOT NULL
);

CREATE TABLE implementation_files (
  implementation INTEGER NOT NULL REFERENCES implementations,
  position INTEGER NOT NULL, -- 0 is the main file
  path TEXT NOT NULL,
  artifact INTEGER NOT NULL REFERENCES artifacts,
  PRIMARY KEY (implementation, position)
) WITHOUT ROWID;

CREATE TABLE protocols (
  id INTEGER PRIMARY KEY,
  digest BLOB NOT NULL UNIQUE CHECK (length(digest) = 32),
  name TEXT NOT NULL,
  metadata TEXT NOT NULL,
  spec TEXT NOT NULL
);

-- Environments with equal hardware, threads and host are one machine: a series follows it across
-- drivers and systems.
CREATE TABLE environments (
  id INTEGER PRIMARY KEY,
  digest BLOB NOT NULL UNIQUE CHECK (length(digest) = 32),
  hardware TEXT NOT NULL,
  threads INTEGER,
  host TEXT,
  metadata TEXT NOT NULL,
  spec TEXT NOT NULL
);
CREATE INDEX environments_by_machine ON environments (hardware, host, threads);

-- Runs -------------------------------------------------------------------------------------------

CREATE TABLE metrics (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  statistic TEXT NOT NULL,
  unit TEXT NOT NULL,
  UNIQUE (name, statistic, unit)
);

-- Text that runs repeat: external ids, and the names of a source's own metrics.
CREATE TABLE names (
  id INTEGER PRIMARY KEY,
  text TEXT NOT NULL UNIQUE
);

-- The runs that may be ranked together.
CREATE TABLE comparison_groups (
  id INTEGER PRIMARY KEY,
  key BLOB NOT NULL CHECK (length(key) = 32),
  workload INTEGER NOT NULL REFERENCES workloads,
  protocol INTEGER NOT NULL REFERENCES protocols,
  environment INTEGER NOT NULL REFERENCES environments,
  metric INTEGER REFERENCES metrics, -- NULL where the runs measured nothing
  UNIQUE (workload, protocol, environment, metric)
);
CREATE INDEX comparison_groups_by_environment ON comparison_groups (environment);

-- No manifest is stored: it is rebuilt from this row and those that refer to it.
CREATE TABLE runs (
  id INTEGER PRIMARY KEY,
  digest BLOB NOT NULL CHECK (length(digest) = 32),
  comparison_group INTEGER NOT NULL REFERENCES comparison_groups,
  entrant INTEGER NOT NULL REFERENCES entrants, -- the implementation's, here for the index
  implementation INTEGER NOT NULL REFERENCES implementations,
  provenance INTEGER NOT NULL REFERENCES provenances,
  -- 'passed' stands apart because SQLite builds the list anew for each row that gets that far.
  status TEXT NOT NULL CHECK (status = 'passed' OR status IN (
    'incorrect_shape', 'incorrect_dtype', 'incorrect_numerical', 'compile_error', 'runtime_error',
    'timeout', 'resource_exceeded', 'invalid_reference', 'policy_violation',
    'suspected_reward_hack', 'incomplete_evidence', 'revoked')),
  observed_at INTEGER NOT NULL CHECK (observed_at >= 0),
  trial INTEGER NOT NULL CHECK (trial IN (0, 1)),
  value REAL, -- of the group's metric, unrounded
  external_id INTEGER REFERENCES names,

  -- Which optional parts the spec has, be they empty, as a sum: 1 timing, 2 measurements,
  -- 4 sourceNative.metrics, 8 evidence.
  parts INTEGER NOT NULL CHECK (parts BETWEEN 0 AND 15),
  samples INTEGER CHECK (samples > 0),
  median_ns INTEGER CHECK (median_ns >= 0),
  mean_ns INTEGER CHECK (mean_ns >= 0),
  p05_ns INTEGER CHECK (p05_ns >= 0),
  p95_ns INTEGER CHECK (p95_ns >= 0),
  minimum_ns INTEGER CHECK (minimum_ns >= 0),
  maximum_ns INTEGER CHECK (maximum_ns >= 0),
  mad_ns INTEGER CHECK (mad_ns >= 0),
  ci_low_ns INTEGER CHECK (ci_low_ns >= 0),
  ci_high_ns INTEGER CHECK ((ci_high_ns IS NULL) = (ci_low_ns IS NULL)),
  comparator TEXT,
  maximum_absolute_error REAL,
  maximum_relative_error REAL,
  matched_ratio REAL,
  harness_repository TEXT,
  harness_commit TEXT,
  observed_at_text TEXT, -- only if the manifest spells its time in another way than the views do

  -- Outside the digest.
  metadata TEXT, -- NULL if derived from the other records
  sample INTEGER,
  message TEXT,
  rerun_of BLOB CHECK (length(rerun_of) = 32), -- a run's digest, which this file may lack
  seal INTEGER NOT NULL -- a checksum of `digest`, these four, `trial` and the provenance
);
-- On the views' own expressions, so that looking a run up in them is a seek.
CREATE UNIQUE INDEX runs_by_digest ON runs ('sha256:' || lower(hex(digest)));
CREATE INDEX runs_by_run_id ON runs (lower(hex(substr(digest, 1, 8))));
CREATE INDEX runs_by_entry ON runs (comparison_group, entrant, observed_at);
CREATE INDEX runs_by_time ON runs (observed_at);
CREATE INDEX runs_by_provenance ON runs (provenance);
-- With two figures, to find an observation that is imported again.
CREATE INDEX runs_by_external_id ON runs (external_id, value, maximum_ns)
  WHERE external_id IS NOT NULL;
CREATE INDEX runs_by_original ON runs (rerun_of) WHERE rerun_of IS NOT NULL;

CREATE TABLE measurements (
  run INTEGER NOT NULL REFERENCES runs,
  position INTEGER NOT NULL,
  metric INTEGER NOT NULL REFERENCES metrics,
  value REAL NOT NULL,
  sample_count INTEGER CHECK (sample_count > 0),
  PRIMARY KEY (run, position)
) WITHOUT ROWID;

-- sourceNative.metrics: figures under the source's own names.
CREATE TABLE native_metrics (
  run INTEGER NOT NULL REFERENCES runs,
  name INTEGER NOT NULL REFERENCES names,
  value REAL NOT NULL,
  PRIMARY KEY (run, name)
) WITHOUT ROWID;

-- What a run's spec points to. The content is at hand if `artifacts` has the digest.
CREATE TABLE run_artifacts (
  run INTEGER NOT NULL REFERENCES runs,
  role TEXT NOT NULL CHECK (role IN ('samples', 'log', 'evidence_samples')),
  digest BLOB NOT NULL CHECK (length(digest) = 32),
  uri TEXT, -- NULL for urn:sha256:<digest>
  PRIMARY KEY (run, role)
) WITHOUT ROWID;

-- Entries that an import found already stored. They add no run, but `gate` must know that they
-- were there, and under which labels.
CREATE TABLE repeats (
  provenance INTEGER NOT NULL REFERENCES provenances,
  run INTEGER NOT NULL REFERENCES runs,
  PRIMARY KEY (provenance, run)
) WITHOUT ROWID;
CREATE INDEX repeats_by_run ON repeats (run);

-- Derived from the runs, and refreshed by each transaction for the groups that it touched: an
-- entrant's newest run in a group, trials and retracted runs aside.
CREATE TABLE standings (
  comparison_group INTEGER NOT NULL REFERENCES comparison_groups,
  entrant INTEGER NOT NULL REFERENCES entrants,
  run INTEGER NOT NULL UNIQUE REFERENCES runs,
  observed_at INTEGER NOT NULL,
  passed_at INTEGER, -- when the newest one that passed was observed
  standing INTEGER NOT NULL CHECK (standing IN (0, 1)), -- 0 if displaced by or after a failure
  rank INTEGER CHECK (rank IS NULL OR (rank >= 1 AND standing)),
  PRIMARY KEY (comparison_group, entrant)
) WITHOUT ROWID;
CREATE INDEX standings_by_time ON standings (observed_at) WHERE rank IS NOT NULL;

-- What is said about runs ------------------------------------------------------------------------

-- Attestations, flags and their resolutions, and retractions and their undoing.
CREATE TABLE statements (
  id INTEGER PRIMARY KEY,
  digest BLOB NOT NULL UNIQUE CHECK (length(digest) = 32),
  run INTEGER NOT NULL REFERENCES runs,
  topic TEXT NOT NULL,
  type TEXT NOT NULL,
  note TEXT NOT NULL,
  author TEXT,
  url TEXT,
  measured_ns REAL CHECK (measured_ns > 0),
  resolves BLOB CHECK ((resolves IS NOT NULL) = (topic = 'resolution')), -- a flag's digest
  created_at INTEGER NOT NULL CHECK (created_at >= 0),
  public_key BLOB CHECK (length(public_key) = 32),
  signature BLOB CHECK ((signature IS NULL) = (public_key IS NULL)),
  CHECK (CASE topic
    WHEN 'retraction' THEN type = 'retracted' OR type = 'restored'
    WHEN 'resolution' THEN type = 'resolved'
    WHEN 'attestation' THEN type IN (
      'reproduced', 'could_not_reproduce', 'environment_note', 'regression_observed')
    WHEN 'flag' THEN type IN (
      'incorrect_result', 'wrong_attribution', 'license_issue', 'comparability', 'other')
    ELSE 0 END)
);
CREATE INDEX statements_by_run ON statements (run, topic, created_at, digest);

-- The Ed25519 keys whose signatures this file trusts, or once did. Never a private key.
CREATE TABLE keys (
  public_key BLOB PRIMARY KEY CHECK (length(public_key) = 32),
  name TEXT NOT NULL,
  trusted_at INTEGER NOT NULL,
  revoked_at INTEGER
) WITHOUT ROWID;
CREATE UNIQUE INDEX keys_by_name ON keys (name) WHERE revoked_at IS NULL;

-- By any key, trusted or not. What was signed is rebuilt from the run's rows.
CREATE TABLE signatures (
  run INTEGER NOT NULL REFERENCES runs,
  public_key BLOB NOT NULL CHECK (length(public_key) = 32),
  signature BLOB NOT NULL CHECK (length(signature) = 64),
  seal INTEGER NOT NULL, -- the run's
  -- To find replications: a digest of the source, flags, workload, protocol, hardware and metric
  -- of a run that passed, and its value.
  experiment BLOB CHECK (length(experiment) = 32),
  value REAL,
  PRIMARY KEY (run, public_key)
) WITHOUT ROWID;
CREATE INDEX signatures_by_experiment ON signatures (experiment, public_key, value);

-- Figures for the query planner ------------------------------------------------------------------
-- Those of a typical large file: its rows, then the rows for one value of an index's first columns.
-- Without them SQLite takes all tables for equally large, and scans `runs` to find a few
-- standings. They are fixed, so that a query has the same plan in every file.

ANALYZE sqlite_master;
INSERT INTO sqlite_stat1 (tbl, idx, stat) VALUES
  ('sources', NULL, '4'),
  ('projects', NULL, '20'),
  ('protocols', NULL, '10'),
  ('metrics', NULL, '20'),
  ('entrants', 'sqlite_autoindex_entrants_1', '100 1 1'),
  ('environments', 'environments_by_machine', '40 4 1 1'),
  ('operations', 'operations_by_title', '300 1'),
  ('operations', 'operations_by_problem', '300 1'),
  ('workloads', 'workloads_by_operation', '600 2'),
  ('implementations', NULL, '20000'),
  ('names', NULL, '20000'),
  ('provenances', 'provenances_by_import', '4000 2'),
  ('provenances', 'provenances_by_host', '4000 200'),
  ('provenances', 'provenances_by_campaign', '4000 4'),
  ('comparison_groups', 'sqlite_autoindex_comparison_groups_1', '6000 10 10 1 1'),
  ('comparison_groups', 'comparison_groups_by_environment', '6000 150'),
  ('standings', 'standings', '18000 3 1'),
  ('standings', 'standings_by_time', '18000 250'),
  ('runs', 'runs_by_digest', '1000000 1'),
  ('runs', 'runs_by_run_id', '1000000 1'),
  ('runs', 'runs_by_entry', '1000000 170 55 1'),
  ('runs', 'runs_by_time', '1000000 250'),
  ('runs', 'runs_by_provenance', '1000000 250'),
  ('runs', 'runs_by_external_id', '1000000 50 1 1'),
  ('runs', 'runs_by_original', '1000 1');
ANALYZE sqlite_master;

-- Views that the public ones are built on --------------------------------------------------------

CREATE VIEW trusted_keys AS SELECT public_key, name FROM keys WHERE revoked_at IS NULL;

-- SQL cannot check a signature, so these two pass what kerneldb checked as it stored it. In its own
-- connections, kerneldb replaces them with views that check each one again.
CREATE VIEW valid_signatures AS
SELECT * FROM signatures WHERE seal = (SELECT seal FROM runs WHERE id = signatures.run);

CREATE VIEW signed_statements AS SELECT id, public_key FROM statements WHERE signature IS NOT NULL;

-- Of a run's retractions and their undoings, the latest wins.
CREATE VIEW retracted_runs AS
SELECT run FROM statements AS event
WHERE topic = 'retraction' AND type = 'retracted' AND NOT EXISTS (
  SELECT 1 FROM statements AS later
  WHERE later.run = event.run AND later.topic = 'retraction'
    AND (later.created_at, later.digest) > (event.created_at, event.digest));

CREATE VIEW statement_details AS
SELECT
  lower(hex(substr(r.digest, 1, 8))) AS run_id, lower(hex(substr(s.digest, 1, 8))) AS id,
  s.topic AS topic, s.type AS type, s.note AS note, s.author AS author, s.url AS url,
  s.measured_ns AS measured_ns,
  strftime('%Y-%m-%dT%H:%M:%S', s.created_at / 1000, 'unixepoch')
    || printf('.%03dZ', s.created_at % 1000) AS created_at,
  (SELECT name FROM signed_statements JOIN trusted_keys USING (public_key)
   WHERE id = s.id) AS signed_by,
  EXISTS (
    SELECT 1 FROM statements
    WHERE run = s.run AND topic = 'resolution' AND resolves = s.digest) AS resolved,
  s.id AS statement_row,
  s.run AS run_row
FROM statements AS s
JOIN runs AS r ON r.id = s.run;

-- The runs that count: neither trials nor retracted.
CREATE VIEW counted_runs AS
SELECT * FROM runs
WHERE NOT trial AND NOT EXISTS (SELECT 1 FROM retracted_runs WHERE run = runs.id);

-- What was observed earlier is stale. `kerneldb --as-of` gives CURRENT_TIMESTAMP another value.
CREATE VIEW recent AS
SELECT 1000 * (strftime('%s', CURRENT_TIMESTAMP) - 86400 * coalesce(
  (SELECT value FROM settings WHERE name = 'stale-days'), 180)) AS since;

-- `results`, and the ids of the rows behind it.
CREATE VIEW run_details AS
SELECT
  lower(hex(substr(r.digest, 1, 8))) AS run_id,
  'sha256:' || lower(hex(r.digest)) AS run_digest,
  external.text AS external_id,
  src.slug AS source,
  pv.campaign AS campaign,
  r.sample AS sample,
  o.title AS operation,
  o.problem AS problem,
  o.level AS level,
  o.family AS family,
  w.label AS workload,
  w.dtype AS dtype,
  en.name AS implementation,
  pj.name AS project,
  i.revision AS revision,
  i.git_commit AS git_commit,
  e.hardware AS hardware,
  pv.host AS host,
  e.threads AS threads,
  p.name AS protocol,
  r.status AS status,
  r.message AS message,
  CASE
    WHEN i.source_digest IS NOT NULL AND EXISTS (
      SELECT 1 FROM run_artifacts JOIN artifacts USING (digest)
      WHERE run = r.id AND role <> 'log')
    THEN CASE (
      SELECT max(EXISTS (
        SELECT 1 FROM trusted_keys AS second CROSS JOIN valid_signatures AS replica
        WHERE second.public_key <> own.public_key AND replica.public_key = second.public_key
          AND replica.experiment = own.experiment AND replica.run <> own.run
          AND replica.value BETWEEN own.value / 1.05 AND own.value * 1.05
          AND NOT EXISTS (SELECT 1 FROM retracted_runs WHERE run = replica.run)))
      FROM valid_signatures AS own CROSS JOIN trusted_keys USING (public_key) WHERE own.run = r.id)
      WHEN 1 THEN 'replicated' WHEN 0 THEN 'verified' ELSE 'reproducible' END
    ELSE 'reported'
  END AS evidence,
  m.name AS metric,
  m.statistic AS statistic,
  r.value AS value,
  m.unit AS unit,
  CASE m.unit
    WHEN 'ns' THEN r.value / 1e6 WHEN 'us' THEN r.value / 1e3
    WHEN 'ms' THEN r.value WHEN 's' THEN r.value * 1e3
  END AS latency_ms,
  r.ci_low_ns AS ci_low,
  r.ci_high_ns AS ci_high,
  coalesce(r.samples, (
    SELECT sample_count FROM measurements WHERE run = r.id AND metric = g.metric)) AS samples,
  strftime('%Y-%m-%dT%H:%M:%S', r.observed_at / 1000, 'unixepoch')
    || printf('.%03dZ', r.observed_at % 1000) AS observed_at,
  strftime('%Y-%m-%dT%H:%M:%S', coalesce(newest.observed_at, r.observed_at) / 1000, 'unixepoch')
    || printf('.%03dZ', coalesce(newest.observed_at, r.observed_at) % 1000) AS last_observed_at,
  coalesce(st.standing, 0) AS standing,
  r.status = 'passed'
    AND coalesce(newest.observed_at, r.observed_at) < (SELECT since FROM recent) AS stale,
  -- Its series has a later passed run in another group, or a rerun passed on its hardware.
  CASE
    WHEN EXISTS (
      SELECT 1 FROM environments AS e2
      CROSS JOIN comparison_groups AS g2 CROSS JOIN standings AS s2
      WHERE e2.hardware = e.hardware AND e2.host IS e.host AND e2.threads IS e.threads
        AND g2.workload = g.workload AND g2.protocol = g.protocol AND g2.environment = e2.id
        AND g2.id <> g.id AND s2.comparison_group = g2.id AND s2.entrant = r.entrant
        AND s2.passed_at > r.observed_at) THEN 1
    ELSE EXISTS (
      SELECT 1 FROM runs AS rerun
      CROSS JOIN comparison_groups AS g2 CROSS JOIN environments AS e2
      WHERE rerun.rerun_of = r.digest AND rerun.status = 'passed'
        AND g2.id = rerun.comparison_group AND e2.id = g2.environment AND e2.hardware = e.hardware
        AND NOT EXISTS (SELECT 1 FROM retracted_runs WHERE run = rerun.id))
  END AS superseded,
  EXISTS (SELECT 1 FROM retracted_runs WHERE run = r.id) AS retracted,
  st.rank AS rank,
  'sha256:' || lower(hex(g.key)) AS comparison_key,
  'sha256:' || lower(hex(o.digest)) AS operation_digest,
  'sha256:' || lower(hex(w.digest)) AS workload_digest,
  'sha256:' || lower(hex(i.digest)) AS implementation_digest,
  'sha256:' || lower(hex(p.digest)) AS protocol_digest,
  'sha256:' || lower(hex(e.digest)) AS environment_digest,

  r.id AS run_row,
  g.id AS group_row,
  w.id AS workload_row,
  r.entrant AS entrant_row,
  r.provenance AS provenance_row,
  pv.import AS import_id,
  r.trial AS trial,
  pv.native_source IS NOT NULL AS source_native,
  r.observed_at AS observed_ms
FROM runs AS r
JOIN comparison_groups AS g ON g.id = r.comparison_group
JOIN workloads AS w ON w.id = g.workload
JOIN operations AS o ON o.id = w.operation
JOIN protocols AS p ON p.id = g.protocol
JOIN environments AS e ON e.id = g.environment
JOIN implementations AS i ON i.id = r.implementation
JOIN entrants AS en ON en.id = r.entrant
JOIN projects AS pj ON pj.id = en.project
JOIN provenances AS pv ON pv.id = r.provenance
JOIN sources AS src ON src.id = pv.source
LEFT JOIN standings AS st
  ON st.run = r.id AND st.comparison_group = g.id AND st.entrant = r.entrant
LEFT JOIN names AS external ON external.id = r.external_id
LEFT JOIN standings AS newest ON newest.comparison_group = g.id AND newest.entrant = r.entrant
LEFT JOIN metrics AS m ON m.id = g.metric;

-- The public views, described in docs/schema.md --------------------------------------------------

CREATE VIEW results AS
SELECT
  run_id, run_digest, external_id, source, campaign, sample, operation, problem, level, family,
  workload, dtype, implementation, project, revision, git_commit, hardware, host, threads,
  protocol, status, message, evidence, metric, statistic, value, unit, latency_ms, ci_low, ci_high,
  samples, observed_at, last_observed_at, standing, stale, superseded, retracted, rank,
  comparison_key, operation_digest, workload_digest, implementation_digest, protocol_digest,
  environment_digest
FROM run_details;

CREATE VIEW leaderboard AS SELECT * FROM results WHERE rank >= 1;

CREATE VIEW stale_results AS SELECT * FROM leaderboard WHERE stale AND NOT superseded;

CREATE VIEW run_axes AS
SELECT lower(hex(substr(r.digest, 1, 8))) AS run_id, a.name AS name, a.value AS value
FROM runs AS r
JOIN comparison_groups AS g ON g.id = r.comparison_group
JOIN workload_axes AS a ON a.workload = g.workload;

CREATE VIEW run_labels AS
SELECT lower(hex(substr(r.digest, 1, 8))) AS run_id, l.name AS name, l.value AS value
FROM runs AS r
JOIN labels AS l ON l.provenance = r.provenance;

-- The statistics of a run's timing, but for any that a measurement gives unrounded; then its
-- measurements.
CREATE VIEW run_measurements AS
SELECT * FROM (
  SELECT
    lower(hex(substr(r.digest, 1, 8))) AS run_id, 'latency' AS metric, s.name AS statistic,
    1.0 * CASE s.name
      WHEN 'median' THEN median_ns WHEN 'mean' THEN mean_ns WHEN 'p05' THEN p05_ns
      WHEN 'p95' THEN p95_ns WHEN 'min' THEN minimum_ns WHEN 'max' THEN maximum_ns ELSE mad_ns
    END AS value,
    'ns' AS unit, r.samples AS samples
  FROM runs AS r
  CROSS JOIN (
    SELECT 'median' AS name UNION SELECT 'mean' UNION SELECT 'p05' UNION SELECT 'p95'
    UNION SELECT 'min' UNION SELECT 'max' UNION SELECT 'mad') AS s
  WHERE NOT EXISTS (
    SELECT 1 FROM measurements AS x JOIN metrics AS m ON m.id = x.metric
    WHERE x.run = r.id AND m.name = 'latency' AND m.statistic = s.name AND m.unit = 'ns'))
WHERE value IS NOT NULL
UNION ALL
SELECT lower(hex(substr(r.digest, 1, 8))), m.name, m.statistic, x.value, m.unit, x.sample_count
FROM runs AS r
JOIN measurements AS x ON x.run = r.id
JOIN metrics AS m ON m.id = x.metric;

CREATE VIEW run_attestations AS
SELECT run_id, type, note, author, url, measured_ns, created_at, signed_by
FROM statement_details WHERE topic = 'attestation';

CREATE VIEW run_flags AS
SELECT run_id, id, type AS reason, note, author, url, created_at, signed_by, resolved
FROM statement_details WHERE topic = 'flag';

CREATE VIEW run_retractions AS
SELECT run_id, type, note, author, created_at, signed_by
FROM statement_details WHERE topic = 'retraction';

CREATE VIEW run_signatures AS
SELECT lower(hex(substr(r.digest, 1, 8))) AS run_id, k.name AS signed_by
FROM runs AS r
JOIN valid_signatures AS s ON s.run = r.id
LEFT JOIN trusted_keys AS k ON k.public_key = s.public_key;
