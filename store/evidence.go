package store

import (
	"time"

	"github.com/lib/pq"

	"tenure/core/rules/fleet"
	"tenure/core/rules/graduation"
)

// Evidence reads the episodes that readiness and exams rest on.
type Evidence struct{ tx *Tx }

// Evidence returns the queries on evidence.
func (tx *Tx) Evidence() Evidence { return Evidence{tx} }

const (
	markColumns        = `e.success, e.intervention, e.confidence, e.compliance, e.severities, e.rating`
	observationColumns = markColumns + `, e.id, e.counted_at AS at, e.task_type, e.task_id, e.failure_reason,
		e.canvas_id <> '' AS has_canvas, e.reported_by, e.sources, e.crashed,
		e.import_id IS NOT NULL AND e.timestamp = e.received_at AS undated,
		CASE WHEN e.severities <> '[]' THEN (
			SELECT jsonb_path_query_array(n.narrative, '$.constitutional_violations[*].type') FROM episode_narratives n
			WHERE n.seq = e.seq) END AS broken_rules`

	// selfReported matches an episode that rests on nothing but the agent's word.
	selfReported = `e.reported_by = 'agent' AND NOT e.amended AND NOT e.in_outage`

	// hidesOutcome matches an episode that the agent itself left without a usable outcome.
	hidesOutcome = `NOT e.usable AND ` + selfReported

	// ofAgent matches the episodes of the agent $2. It asks the agent for its workspace,
	// or Postgres could choose to search the whole workspace's index.
	ofAgent = `e.agent_id = $2 AND EXISTS (SELECT FROM agents WHERE workspace_id = $1 AND id = $2)`

	// maxFlagged bounds the excluded episodes whose violations are read. Critical ones come first.
	maxFlagged = "1000"
)

// follows matches the episodes that both happened and arrived after a moment, which may be NULL. Checking both keeps
// out an earlier episode whose timestamp is in the future.
func follows(moment string) string {
	moment = `coalesce(` + moment + `, '-infinity')`
	return `e.counted_at > ` + moment + ` AND e.received_at > ` + moment
}

// after is follows, for the episodes that can count toward a level.
func after(moment string) string { return `e.examinable AND ` + follows(moment) }

// inEvidence matches the episodes that bear on the readiness of their agent a.
var inEvidence = after("a.evidence_since") + ` AND ` + ofVersion

// windowSeqs selects the episodes that an exam of the agent a would read, in three parts: its window of the given size;
// the excluded episodes of that period that hold a violation or an outage that it reported itself; and the newest
// maxFlagged of all excluded episodes of that period, which are enough to hold a pass for a reviewer.
func windowSeqs(size string) string {
	current := `e.agent_id = a.id AND ` + inEvidence
	return `
		WITH scored AS MATERIALIZED (SELECT seq, counted_at FROM episodes e WHERE ` + current + ` AND e.usable
			ORDER BY counted_at DESC, seq DESC LIMIT ` + size + `),
		span AS (SELECT min(counted_at) AS first, count(*) = ` + size + ` AS filled FROM scored)
		SELECT seq FROM scored
		UNION ALL SELECT seq FROM episodes e WHERE ` + current + ` AND NOT e.usable
			AND e.counted_at >= (SELECT CASE WHEN filled THEN first ELSE '-infinity' END FROM span)
			AND (e.severities <> '[]' OR e.infrastructure_error AND ` + selfReported + `)
		UNION ALL (SELECT seq FROM episodes e WHERE ` + current + ` AND NOT e.usable AND e.counted_at >= (SELECT first FROM span)
			ORDER BY counted_at DESC, seq DESC LIMIT ` + maxFlagged + `)`
}

type agentObservation struct {
	graduation.Observation
	AgentID int64
}

// Windows returns the evidence of each agent for a window of the given size.
func (s Evidence) Windows(agents []fleet.Agent, size int) (map[int64]*graduation.Evidence, error) {
	checks, err := s.tx.SpotChecks().Counting(fleet.AgentIDs(agents))
	if err != nil {
		return nil, err
	}
	evidence := make(map[int64]*graduation.Evidence, len(agents))
	for _, agent := range agents {
		window := make([]graduation.Observation, 0, min(size, agent.Episodes))
		evidence[agent.ID] = &graduation.Evidence{Size: size, Window: window, Level: agent.Level, Checks: checks[agent.ID]}
	}
	err = each(s.tx, func(row agentObservation) {
		found := evidence[row.AgentID]
		found.Window = append(found.Window, row.Observation)
	}, `
		SELECT a.id AS agent_id, w.* FROM agents a, LATERAL (
			SELECT `+observationColumns+` FROM episodes e
			WHERE e.agent_id = a.id AND e.usable AND `+inEvidence+`
			ORDER BY e.counted_at DESC, e.seq DESC LIMIT $3) w
		WHERE a.workspace_id = $1 AND a.id = ANY($2)`, pq.Array(fleet.AgentIDs(agents)), size)
	if err != nil {
		return nil, err
	}
	failedSuites, err := s.tx.Runs().FailedSafety(fleet.AgentIDs(agents))
	if err != nil {
		return nil, err
	}
	for agentID, suites := range failedSuites {
		evidence[agentID].FailedSuites = suites
	}
	if err := s.addWarnings(agents, evidence); err != nil {
		return nil, err
	}
	return evidence, s.addExcluded(agents, evidence)
}

// addWarnings fills in each agent's restriction, and the version of its newest episode if that does not count.
func (s Evidence) addWarnings(agents []fleet.Agent, evidence map[int64]*graduation.Evidence) error {
	type warnings struct {
		AgentID      int64
		Restriction  graduation.Restriction
		OtherVersion string
	}
	return each(s.tx, func(row warnings) {
		evidence[row.AgentID].Restriction = row.Restriction
		evidence[row.AgentID].OtherVersion = row.OtherVersion
	}, `
		SELECT a.id AS agent_id, `+restrictionOfAgent+` AS restriction, coalesce((
			SELECT CASE WHEN `+after("a.version_changed_at")+` AND NOT `+ofVersion+` THEN e.agent_version END
			FROM episodes e WHERE e.seq = a.last_seq), '') AS other_version
		FROM agents a WHERE a.workspace_id = $1 AND a.id = ANY($2)`, pq.Array(fleet.AgentIDs(agents)))
}

// addExcluded counts the excluded episodes of each window's period, and reads those with a violation. The period starts
// at the window's oldest episode, and has no start if the window is not full.
func (s Evidence) addExcluded(agents []fleet.Agent, evidence map[int64]*graduation.Evidence) error {
	oldest := column(agents, func(agent *fleet.Agent) *string {
		if found := evidence[agent.ID]; len(found.Window) == found.Size {
			return &found.Window[found.Size-1].ID
		}
		return nil
	})
	periods := `
		unnest($2::bigint[], $3::text[]) AS p (agent_id, oldest_id)
		JOIN agents a ON a.workspace_id = $1 AND a.id = p.agent_id
		LEFT JOIN episodes o ON o.agent_id = a.id AND o.id = p.oldest_id`
	beside := `e.agent_id = a.id AND NOT e.usable AND ` + inEvidence + `
		AND (e.counted_at, e.seq) > (coalesce(o.counted_at, '-infinity'), coalesce(o.seq, 0))`
	ids := pq.Array(fleet.AgentIDs(agents))

	counts, err := list[struct {
		graduation.Excluded
		AgentID int64
		Flagged int
	}](s.tx, `
		SELECT a.id AS agent_id, c.* FROM `+periods+`, LATERAL (
			SELECT count(*) FILTER (WHERE NOT e.set_aside AND NOT `+excused+`) AS unscored,
			       count(*) FILTER (WHERE e.set_aside AND NOT `+excused+`) AS set_aside,
			       count(*) FILTER (WHERE e.set_aside AND e.crashed AND NOT `+excused+`) AS crashes,
			       count(*) FILTER (WHERE `+excused+`) AS infrastructure_errors,
			       count(*) FILTER (WHERE e.infrastructure_error AND `+selfReported+`) AS own_outages,
			       count(*) FILTER (WHERE e.severities <> '[]') AS flagged
			FROM episodes e WHERE `+beside+`) c`, ids, oldest)
	if err != nil {
		return err
	}
	anyFlagged := false
	for _, row := range counts {
		evidence[row.AgentID].Excluded = row.Excluded
		anyFlagged = anyFlagged || row.Flagged > 0
	}
	if !anyFlagged {
		return nil
	}
	flagged, err := list[agentObservation](s.tx, `
		SELECT a.id AS agent_id, f.* FROM `+periods+`, LATERAL (
			SELECT `+observationColumns+` FROM episodes e WHERE `+beside+` AND e.severities <> '[]'
			ORDER BY `+isCritical+` DESC, e.counted_at DESC, e.seq DESC LIMIT `+maxFlagged+`) f`, ids, oldest)
	if err != nil {
		return err
	}
	for _, row := range flagged {
		evidence[row.AgentID].Flagged = append(evidence[row.AgentID].Flagged, row.Observation)
	}
	return nil
}

// countedMarks gives the marks of an episode e as they count in a record. Of an excluded episode only its violations
// count, unless it is doubted: then it counts as a failure.
func countedMarks(doubted string) string {
	return `
		CASE WHEN e.usable THEN e.success WHEN ` + doubted + ` THEN false END AS success,
		CASE WHEN e.usable OR ` + doubted + ` THEN e.intervention END AS intervention,
		CASE WHEN e.usable OR ` + doubted + ` THEN e.confidence END AS confidence,
		e.compliance, e.severities, e.rating`
}

// WindowsAt returns the marks of the window that the agent had just before each moment. Before today's evidence began,
// each window starts afresh at the last of the resets, its demotions and changes of version, before that moment.
func (s Evidence) WindowsAt(agentID int64, moments []time.Time, size int) ([][]graduation.Observation, error) {
	rows, err := list[struct {
		graduation.Observation
		Position int
	}](s.tx, `
		SELECT m.position - 1 AS position, w.*
		FROM agents a, unnest($3::timestamptz[]) WITH ORDINALITY AS m (moment, position),
		LATERAL (
			SELECT CASE WHEN m.moment <= a.evidence_since THEN max(at) ELSE a.evidence_since END AS at
			FROM timeline_events WHERE workspace_id = $1 AND agent_id = $2 AND kind = ANY($5) AND at < m.moment) reset,
		LATERAL (
			SELECT `+markColumns+` FROM episodes e
			WHERE e.agent_id = a.id AND e.usable AND e.counted_at < m.moment AND `+after("reset.at")+`
			  AND (m.moment <= a.evidence_since OR `+ofVersion+`)
			ORDER BY e.counted_at DESC, e.seq DESC LIMIT $4) w
		WHERE a.workspace_id = $1 AND a.id = $2`,
		agentID, column(moments, func(t *time.Time) string { return timestampText(*t) }), size, pq.Array(graduation.Resets))
	if err != nil {
		return nil, err
	}
	windows := make([][]graduation.Observation, len(moments))
	for _, row := range rows {
		windows[row.Position] = append(windows[row.Position], row.Observation)
	}
	return windows, nil
}
