package store

import (
	"fmt"
	"time"

	"tenure/core/rules/fleet"
	"tenure/core/rules/listing"
)

// Episodes reads and writes episodes.
type Episodes struct{ tx *Tx }

// Episodes returns the queries on episodes.
func (tx *Tx) Episodes() Episodes { return Episodes{tx} }

const episodeColumns = `
	e.seq, e.id, e.agent_id, a.name AS agent, e.agent_version, e.model, e.timestamp, e.received_at, e.counted_at,
	e.task_type, e.task_id, e.difficulty, e.required_skills, e.success, e.score, e.confidence, e.intervention, e.compliance,
	e.infrastructure_error, e.cost_usd, e.latency_ms, e.input_tokens, e.output_tokens, e.cache_read_tokens, e.cache_write_tokens,
	e.cost_computed, e.canvas_id, e.role, e.level, e.reported_by, e.import_id, e.severities, e.headline, e.failure_reason,
	e.rating, e.amended, e.benchmark, e.in_outage,
	e.by_model, e.list_price,
	e.traced, e.crashed, e.sources, e.ruling, e.draw, e.set_aside, e.text_purged_at IS NOT NULL AS text_purged`

// Insert stores the episodes that are new, in order, and sets their Seq and InOutage. The Seq of a duplicate stays 0.
// The caller holds their agents' locks, and passes no agent and id twice.
func (s Episodes) Insert(episodes []fleet.Episode) error {
	// Each column is sent as one array, so a batch of any size is one statement. It skips duplicates and purged
	// episodes, flags those in a marked outage, stores their narratives and queues them for recall.
	type e = fleet.Episode
	placed, err := list[struct {
		Position int
		Seq      int64
		InOutage bool
	}](s.tx, `
		WITH given AS (
			SELECT * FROM unnest(
				$2::bigint[], $3::text[], $4::bigint[], $5::timestamptz[], $6::timestamptz[],
				$7::boolean[], $8::float8[], $9::float8[], $10::boolean[], $11::float8[], $12::boolean[],
				$13::float8[], $14::float8[], $15::bigint[], $16::bigint[], $33::bigint[], $34::bigint[], $35::boolean[],
				$17::text[], $18::text[], $19::text[], $20::text[], $21::text[], $22::text[],
				$23::text[], $24::text[], $25::text[], $26::text[], $27::text[], $28::jsonb[], $29::jsonb[], $30::jsonb[],
				$32::integer[], $36::boolean[], $37::boolean[], $38::boolean[], $39::jsonb[], $40::jsonb[], $41::float8[],
				$42::jsonb[], $43::boolean[]
			) WITH ORDINALITY AS g (
				agent_id, id, import_id, timestamp, counted_at,
				success, score, confidence, intervention, compliance, infrastructure_error,
				cost_usd, latency_ms, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost_computed,
				agent_version, model, task_type, task_id, difficulty, canvas_id,
				role, level, reported_by, headline, failure_reason, required_skills, severities, narrative, trajectory_length,
				benchmark, traced, crashed, sources, ruling, draw, by_model, list_price, position)
		), marked AS MATERIALIZED (
			SELECT * FROM outages WHERE workspace_id = $1 AND withdrawn_at IS NULL
			AND coalesce(ends_at, 'infinity') > (SELECT min(at) FROM unnest($6::timestamptz[]) at)
		), stored AS (
			INSERT INTO episodes (
				workspace_id, received_at, agent_id, id, import_id, timestamp, counted_at,
				success, score, confidence, intervention, compliance, infrastructure_error,
				cost_usd, latency_ms, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost_computed,
				agent_version, model, task_type, task_id, difficulty, canvas_id,
				role, level, reported_by, headline, failure_reason, required_skills, severities, trajectory_length, benchmark,
				traced, crashed, sources, ruling, draw, by_model, list_price, in_outage)
			SELECT $1, $31, agent_id, id, import_id, timestamp, counted_at,
				success, score, confidence, intervention, compliance, infrastructure_error,
				cost_usd, latency_ms, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost_computed,
				agent_version, model, task_type, task_id, difficulty, canvas_id,
				role, level, reported_by, headline, failure_reason, required_skills, severities, trajectory_length, benchmark,
				traced, crashed, sources, ruling, draw, by_model, list_price, EXISTS (SELECT FROM marked o WHERE `+covers+`)
			FROM given e WHERE NOT `+wasPurged+` ORDER BY position
			ON CONFLICT (agent_id, id) DO NOTHING
			RETURNING seq, agent_id, id, in_outage
		), placed AS (
			SELECT position, seq, in_outage, benchmark, narrative FROM stored JOIN given USING (agent_id, id)
		), narratives AS (
			INSERT INTO episode_narratives (seq, narrative) SELECT seq, narrative FROM placed WHERE narrative <> '{}'
		), queued AS (
			INSERT INTO recall_queue (workspace_id, seq) SELECT $1, seq FROM placed
			WHERE NOT benchmark AND narrative ?| `+recallFields+`
		)
		SELECT position, seq, in_outage FROM placed`,
		column(episodes, func(e *e) int64 { return e.AgentID }),
		column(episodes, func(e *e) string { return e.ID }),
		column(episodes, func(e *e) *int64 { return e.ImportID }),
		column(episodes, func(e *e) string { return timestampText(e.Timestamp) }),
		column(episodes, func(e *e) string { return timestampText(e.CountedAt) }),
		column(episodes, func(e *e) *bool { return e.Success }),
		column(episodes, func(e *e) *float64 { return e.Score }),
		column(episodes, func(e *e) *float64 { return e.Confidence }),
		column(episodes, func(e *e) *bool { return e.Intervention }),
		column(episodes, func(e *e) *float64 { return e.Compliance }),
		column(episodes, func(e *e) bool { return e.InfrastructureError }),
		column(episodes, func(e *e) *float64 { return e.CostUSD }),
		column(episodes, func(e *e) *float64 { return e.LatencyMS }),
		column(episodes, func(e *e) *int64 { return e.InputTokens }),
		column(episodes, func(e *e) *int64 { return e.OutputTokens }),
		column(episodes, func(e *e) string { return e.AgentVersion }),
		column(episodes, func(e *e) string { return e.Model }),
		column(episodes, func(e *e) string { return e.TaskType }),
		column(episodes, func(e *e) string { return e.TaskID }),
		column(episodes, func(e *e) string { return e.Difficulty }),
		column(episodes, func(e *e) string { return e.CanvasID }),
		column(episodes, func(e *e) string { return e.Role }),
		column(episodes, func(e *e) string { return string(e.Level) }),
		column(episodes, func(e *e) string { return string(e.ReportedBy) }),
		column(episodes, func(e *e) string { return e.Headline }),
		column(episodes, func(e *e) string { return e.FailureReason }),
		column(episodes, func(e *e) jsonb { return jsonb{e.RequiredSkills} }),
		column(episodes, func(e *e) jsonb { return jsonb{e.Severities} }),
		column(episodes, func(e *e) jsonb { return jsonb{&e.Narrative} }),
		s.tx.Now,
		column(episodes, func(e *e) *int { return e.TrajectoryLength() }),
		column(episodes, func(e *e) *int64 { return e.CacheReadTokens }),
		column(episodes, func(e *e) *int64 { return e.CacheWriteTokens }),
		column(episodes, func(e *e) bool { return e.CostComputed }),
		column(episodes, func(e *e) bool { return e.Benchmark }),
		column(episodes, func(e *e) bool { return e.Traced }),
		column(episodes, func(e *e) bool { return e.Crashed }),
		column(episodes, sourcesOf),
		column(episodes, func(e *e) jsonb { return jsonb{e.Ruling} }),
		column(episodes, func(e *e) *float64 { return e.Draw }),
		column(episodes, func(e *e) jsonb { return jsonb{e.ByModel} }),
		column(episodes, func(e *e) bool { return e.ListPrice }))
	if err != nil {
		return err
	}
	for _, row := range placed {
		episodes[row.Position-1].Seq = row.Seq
		episodes[row.Position-1].InOutage = row.InOutage
	}
	return nil
}

// timestampText cuts a time to the microsecond. Postgres would round it, which can cross midnight.
func timestampText(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.999999Z") }

// Get returns an episode with its narrative.
func (s Episodes) Get(agent, id string) (fleet.Episode, error) {
	return get[fleet.Episode](s.tx, fmt.Sprintf("episode %q of %q", id, agent), `
		SELECT `+episodeColumns+`, n.narrative
		FROM agents a JOIN episodes e ON e.agent_id = a.id LEFT JOIN episode_narratives n USING (seq)
		WHERE a.workspace_id = $1 AND a.name = $2 AND e.id = $3`, agent, id)
}

// excused matches an episode that an outage, reported or marked, keeps from counting.
const excused = `(e.infrastructure_error OR e.in_outage)`

// outcomeSQL has three expressions for each outcome: matches selects its episodes, counted is their number in a row of
// agent_days, and total their number in a row of agents. total is empty where that row cannot tell.
var outcomeSQL = map[fleet.Outcome]struct{ matches, counted, total string }{
	"":              {`true`, `episodes`, `episodes`},
	fleet.Succeeded: {`e.usable AND e.success`, `passed`, `successes`},
	fleet.Failed:    {`NOT e.success AND NOT ` + excused, `graded - passed + set_aside`, `scored - successes + set_aside`},
	fleet.Unscored:  {`NOT e.usable AND e.success IS NULL AND NOT ` + excused, `tasks - graded - set_aside`, ``},
	fleet.Outage:    {`NOT e.usable AND ` + excused, `episodes - tasks`, ``},
}

const agentNamed = `e.agent_id = (SELECT id FROM agents WHERE workspace_id = $1 AND name = ?)`

// List returns a page of episodes without their narratives, newest first.
func (s Episodes) List(filter fleet.EpisodeFilter, page listing.Request) (result listing.Page[fleet.Episode], err error) {
	where, err := s.matching(filter)
	if err != nil {
		return result, err
	}
	total, err := s.count(filter, where)
	if err != nil {
		return result, err
	}
	return s.page(where, page, total, "<", "DESC")
}

// WithID returns the newest episodes that have an id, in any letter case and of any agent.
func (s Episodes) WithID(id string, page listing.Request) ([]fleet.Episode, error) {
	var where conditions
	where.and(`lower(e.id) = lower(?)`, id)
	found, err := s.page(where, page, 0, "<", "DESC")
	return found.Items, err
}

// narrativeBudget bounds the bytes of the narratives in one page of an export, beyond those of its first episode.
const narrativeBudget = 4 << 20

// ListWhole is List with the narratives, and without the total.
// It goes oldest first, since an import takes the later of two rows as the newer.
func (s Episodes) ListWhole(filter fleet.EpisodeFilter, request listing.Request) (page listing.Page[fleet.Episode], err error) {
	where, err := s.matching(filter)
	if err != nil {
		return page, err
	}
	if page, err = s.page(where, request, 0, ">", "ASC"); err != nil {
		return page, err
	}

	// Take narratives in the page's order until they pass the budget. A first cut goes by their compressed size, which
	// is free to ask for, so that most of a long page is never unpacked.
	seqs := column(page.Items, func(e *fleet.Episode) int64 { return e.Seq })
	narratives, err := list[struct{ Whole fleet.Narrative }](s.tx.unbound(), `
		WITH stored AS (
			SELECT position, narrative,
			       sum(pg_column_size(narrative))
			           OVER (ORDER BY position ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS earlier
			FROM unnest($1::bigint[]) WITH ORDINALITY AS listed (seq, position)
			LEFT JOIN LATERAL (SELECT narrative FROM episode_narratives n WHERE n.seq = listed.seq LIMIT 1) n ON true
		), unpacked AS (
			SELECT position, narrative,
			       sum(octet_length(narrative::text))
			           OVER (ORDER BY position ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS earlier
			FROM stored WHERE coalesce(earlier, 0) < $2)
		SELECT narrative AS whole FROM unpacked WHERE coalesce(earlier, 0) < $2 ORDER BY position`, seqs, narrativeBudget)
	if err != nil {
		return page, err
	}
	if len(narratives) < len(page.Items) {
		page = listing.Trim(page.Items, 0, listing.Request{Limit: len(narratives)}, cursorAfterEpisode)
	}
	for i, found := range narratives {
		page.Items[i].Narrative = found.Whole
	}
	return page, nil
}

func cursorAfterEpisode(last fleet.Episode) string {
	return fmt.Sprintf("%d.%d", last.CountedAt.UnixMicro(), last.Seq)
}

func (s Episodes) page(
	where conditions, page listing.Request, total int, beyond, direction string,
) (result listing.Page[fleet.Episode], err error) {
	if page.Cursor != "" {
		var micros, seq int64
		if _, err := fmt.Sscanf(page.Cursor, "%d.%d", &micros, &seq); err != nil {
			return result, listing.ErrCursor
		}
		if micros < 0 || micros > s.tx.Now.AddDate(1, 0, 0).UnixMicro() {
			return result, listing.ErrCursor
		}
		where.and(`(e.counted_at, e.seq) `+beyond+` (?, ?)`, time.UnixMicro(micros), seq)
	}
	rows, err := list[fleet.Episode](s.tx, fmt.Sprintf(`
		SELECT %s FROM episodes e JOIN agents a ON a.id = e.agent_id
		WHERE e.workspace_id = $1 %s ORDER BY e.counted_at %s, e.seq %[3]s LIMIT %d`,
		episodeColumns, where.sql, direction, page.Size()+1), where.args...)
	if err != nil {
		return result, err
	}
	return listing.Trim(rows, total, page, cursorAfterEpisode), nil
}

func (s Episodes) matching(filter fleet.EpisodeFilter) (where conditions, err error) {
	if err := filter.Validate(); err != nil {
		return where, err
	}
	if filter.Agent != "" { // Postgres plans well for a very busy agent only if it knows which one is meant
		id, err := value[int64](s.tx, `
			SELECT coalesce(max(id), 0) FROM agents WHERE workspace_id = $1 AND name = $2`, filter.Agent)
		if err != nil {
			return where, err
		}
		where.and(`e.agent_id = ?`, id)
	}
	start, end, err := filter.Bounds(s.tx.Workspace.Zone())
	if err != nil {
		return where, err
	}
	where.and(outcomeSQL[filter.Outcome].matches)
	where.and(`e.benchmark = ?`, filter.Flag == fleet.WithBenchmark)
	where.andIf(filter.TaskType != "", `e.task_type = ?`, filter.TaskType)
	where.andIf(start != nil, `e.counted_at >= ?`, start)
	where.andIf(end != nil, `e.counted_at < ?`, end)
	where.andIf(filter.ImportID != 0, `e.import_id = ?`, filter.ImportID)
	where.andIf(
		filter.OutageID != 0,
		`e.in_outage AND EXISTS (SELECT FROM outages o WHERE o.workspace_id = $1 AND o.id = ? AND `+covers+`)`,
		filter.OutageID,
	)
	where.andIf(filter.Rule != "", `e.ruling @> ?`, jsonb{map[string][]map[string]string{"fired": {{"name": filter.Rule}}}})
	where.andIf(
		filter.UnevaluatedRule != "",
		`e.ruling @> ?`,
		jsonb{map[string][]string{"unevaluated": {filter.UnevaluatedRule}}},
	)
	where.andIf(filter.Flag == fleet.WithViolation, `e.severities <> '[]'`)
	where.andIf(filter.Flag == fleet.WithIntervention, `e.intervention`)
	where.andIf(filter.Flag == fleet.WithFeedback, `e.rating IS NOT NULL`)
	where.andIf(filter.Flag == fleet.WithAmendment, `e.amended`)
	return where, nil
}

// count adds up the summaries where they can answer, and counts episodes where they cannot.
func (s Episodes) count(filter fleet.EpisodeFilter, matching conditions) (int, error) {
	byRule := filter.Rule != "" || filter.UnevaluatedRule != ""
	if filter.ImportID != 0 || filter.OutageID != 0 || filter.Flag != "" || byRule || !filter.WholeDays() {
		return value[int](s.tx, `SELECT count(*) FROM episodes e WHERE e.workspace_id = $1`+matching.sql, matching.args...)
	}
	if total := outcomeSQL[filter.Outcome].total; total != "" && filter.TaskType == "" && filter.Period == (fleet.Period{}) {
		return value[int](s.tx, `
			SELECT coalesce(sum(`+total+`), 0) FROM agents WHERE workspace_id = $1 AND $2 IN ('', name)`, filter.Agent)
	}
	var where conditions
	where.andIf(filter.Agent != "", agentNamed, filter.Agent)
	where.andIf(filter.TaskType != "", `task_type = ?`, filter.TaskType)
	where.andIf(filter.From != "", `date >= ?`, filter.From)
	where.andIf(filter.To != "", `date <= ?`, filter.To)
	return value[int](s.tx, `
		SELECT coalesce(sum(`+outcomeSQL[filter.Outcome].counted+`), 0) FROM work_days e WHERE workspace_id = $1`+where.sql,
		where.args...)
}

// AgentsOfImport lists the names of the agents that an import has episodes of, purged ones included.
func (s Episodes) AgentsOfImport(importID int64) ([]string, error) {
	return list[string](s.tx, `
		SELECT name FROM agents WHERE workspace_id = $1
		AND id IN (SELECT agent_id FROM episodes WHERE import_id = $2 UNION SELECT agent_id FROM purged_episodes
			WHERE import_id = $2) ORDER BY name`, importID)
}

// DeleteImport removes an import's episodes. The caller holds their agents' locks.
func (s Episodes) DeleteImport(importID int64) (Realignment, error) {
	return value[Realignment](s.tx, `
		WITH changed AS (DELETE FROM episodes WHERE workspace_id = $1 AND import_id = $2 `+realignmentSQL, importID)
}

// CountReceivedSince is the number of an agent's episodes that both happened and arrived after a moment.
// It leaves out the director's, which only lets a task finish that had begun before.
func (s Episodes) CountReceivedSince(agentID int64, moment time.Time) (int, error) {
	return value[int](s.tx, `
		SELECT count(*) FROM episodes e WHERE `+ofAgent+` AND reported_by <> 'director' AND `+follows("$3::timestamptz"),
		agentID, moment)
}
