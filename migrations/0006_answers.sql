-- Views for an operation's constant axes, a kernel's macros, and a campaign's speed-ups.
--
-- They read JSON with json_each alone. SQLite 3.40 lets no view call json_extract in a connection
-- that distrusts the schema, as all of kerneldb's do.

-- The sizes that an operation fixes, such as the hidden size of rmsnorm_h4096.
CREATE VIEW operation_constants AS
SELECT o.id AS operation, axis.key AS name, member.value AS value
FROM operations AS o
CROSS JOIN json_each(o.spec, '$.axes') AS axis
CROSS JOIN json_each(axis.value) AS member
WHERE member.key = 'value' AND member.type IN ('integer', 'real');

-- A workload may repeat its operation's constants, and then has each only once.
CREATE VIEW workload_values AS
SELECT workload, name, value FROM workload_axes
UNION ALL
SELECT w.id, c.name, c.value
FROM operation_constants AS c JOIN workloads AS w ON w.operation = c.operation
WHERE NOT EXISTS (SELECT 1 FROM workload_axes WHERE workload = w.id AND name = c.name);

DROP VIEW run_axes;
CREATE VIEW run_axes AS
SELECT lower(hex(substr(r.digest, 1, 8))) AS run_id, v.name AS name, v.value AS value
FROM runs AS r
JOIN comparison_groups AS g ON g.id = r.comparison_group
JOIN workload_values AS v ON v.workload = g.workload;

-- Each -D among the compiler's flags, which are words as a shell reads them: -DTILE=4, -DFAST or
-- '-DT=unsigned int'. The flags' JSON is cut into a further member at each of those, and that is
-- read up to its word's end.
CREATE VIEW implementation_defines AS
SELECT
  implementation, position, substr(word, 1, instr(word || '=', '=') - 1) AS name,
  CASE instr(word, '=') WHEN 0 THEN '1' ELSE substr(word, instr(word, '=') + 1) END AS text
FROM (
  SELECT i.id AS implementation, piece.id AS position,
    CASE WHEN piece.value GLOB '''*'
      THEN replace(substr(piece.value, 2, instr(piece.value || ' ', ''' ') - 2), '''\''''', '''')
      ELSE substr(piece.value, 1, instr(piece.value || ' ', ' ') - 1)
    END AS word
  FROM implementations AS i
  CROSS JOIN json_each(i.spec, '$.buildVariants[0]') AS install
  CROSS JOIN json_each(CASE install.key WHEN 'install' THEN replace(replace(replace(
    install.value, '"command":"-D', '"command":" -D'), ' ''-D', ' -D'''), ' -D', '","-D":"') END
  ) AS piece
  WHERE piece.key = '-D')
WHERE word <> '';

CREATE VIEW run_defines AS
SELECT
  lower(hex(substr(r.digest, 1, 8))) AS run_id, d.name AS name,
  CASE d.text WHEN CAST(d.text AS NUMERIC) || '' THEN CAST(d.text AS NUMERIC) ELSE d.text END AS value
FROM runs AS r JOIN implementation_defines AS d ON d.implementation = r.implementation;

-- Each run of a campaign's sample, beside PyTorch eager on the same hardware, sizes and precision.
-- Of several such baselines, the campaign's own comes first, then one under the same protocol, and
-- then the newest. `kerneldb score` prefers them alike.
CREATE VIEW speedups AS
SELECT
  s.run_id AS run_id, s.campaign AS campaign, s.level AS level, s.problem AS problem,
  s.operation AS operation, s.sample AS sample, s.workload AS workload, s.dtype AS dtype,
  s.hardware AS hardware, s.protocol AS protocol, s.observed_at AS observed_at, s.status AS status,
  s.latency_ms AS latency_ms, base.run_id AS baseline_run_id, base.host AS baseline_host,
  base.latency_ms AS baseline_ms,
  CASE WHEN s.status = 'passed' AND base.status = 'passed' THEN base.latency_ms / s.latency_ms END
    AS speedup
FROM run_details AS s
LEFT JOIN (
  SELECT
    r.id AS id, lower(hex(substr(r.digest, 1, 8))) AS run_id, r.status AS status,
    (SELECT host FROM provenances WHERE id = r.provenance) AS host,
    r.value / (
      SELECT CASE unit WHEN 'ns' THEN 1e6 WHEN 'us' THEN 1e3 WHEN 'ms' THEN 1 WHEN 's' THEN 1e-3 END
      FROM comparison_groups AS g JOIN metrics AS m ON m.id = g.metric
      WHERE g.id = r.comparison_group) AS latency_ms
  FROM runs AS r) AS base
ON base.id = (
  SELECT id FROM (
    SELECT r.id AS id, pv.campaign IS s.campaign AS is_own, p.name = s.protocol AS is_alike,
      r.observed_at AS observed_at
    FROM workloads AS a
    CROSS JOIN workloads AS b ON b.operation = a.operation AND b.dtype IS a.dtype
    CROSS JOIN comparison_groups AS g ON g.workload = b.id
    CROSS JOIN environments AS e ON e.id = g.environment
    CROSS JOIN entrants AS en ON en.name = 'PyTorch eager'
    CROSS JOIN counted_runs AS r ON r.comparison_group = g.id AND r.entrant = en.id
    JOIN provenances AS pv ON pv.id = r.provenance
    JOIN protocols AS p ON p.id = g.protocol
    WHERE a.id = s.workload_row AND e.hardware = s.hardware
      AND coalesce(e.threads = s.threads, 1)
      AND NOT EXISTS (
        SELECT 1 FROM workload_axes AS x JOIN workload_axes AS y USING (name)
        WHERE x.workload = a.id AND y.workload = b.id AND x.value <> y.value)
      AND NOT EXISTS (
        SELECT 1 FROM workload_tensors AS x JOIN workload_tensors AS y USING (name)
        WHERE x.workload = a.id AND y.workload = b.id AND x.shape <> y.shape)
      AND EXISTS (SELECT 1 FROM workload_tensors WHERE workload = a.id)
        = EXISTS (SELECT 1 FROM workload_tensors WHERE workload = b.id)
      AND EXISTS (SELECT 1 FROM workload_axes WHERE workload = a.id AND name GLOB '*tf32' AND value)
        = EXISTS (SELECT 1 FROM workload_axes WHERE workload = b.id AND name GLOB '*tf32' AND value))
  ORDER BY is_own DESC, is_alike DESC, observed_at DESC, id DESC LIMIT 1)
WHERE s.provenance_row IN (SELECT id FROM provenances WHERE campaign IS NOT NULL)
  AND s.sample IS NOT NULL AND NOT s.trial AND NOT s.retracted;
