package store

import (
	"slices"
	"time"

	"github.com/lib/pq"

	"tenure/core/formats/snapshot"
	"tenure/core/rules/director"
	"tenure/core/rules/fleet"
	"tenure/core/rules/policy"
)

// leastEpisodeBytes is less than any episode takes in a file.
const leastEpisodeBytes = 400

// restingSeqs selects the newest $2 episodes behind each standing, and those of each readiness window of $3.
var restingSeqs = `
	SELECT newest.seq FROM standings s, LATERAL (
		SELECT seq FROM episodes e WHERE e.agent_id = s.agent_id AND e.task_type = s.task_type AND e.usable
		ORDER BY counted_at DESC, seq DESC LIMIT $2) newest
	WHERE s.workspace_id = $1
	UNION SELECT w.seq FROM agents a, LATERAL (` + windowSeqs("$3::integer") + `) w WHERE a.workspace_id = $1`

// Episodes lists the episodes that standings and readiness rest on, as they arrived.
// It refuses, before it reads them, more than a file could hold.
func (s Snapshots) Episodes(settings policy.Settings) ([]snapshot.Episode, error) {
	size, err := value[int64](s.tx, `
		SELECT count(*) * $4 + coalesce(sum(octet_length(n.narrative::text)), 0) FROM (`+restingSeqs+`) resting
		LEFT JOIN episode_narratives n USING (seq)`,
		settings.StandingEpisodes, settings.WidestWindow(), leastEpisodeBytes)
	if err != nil {
		return nil, err
	}
	if size > snapshot.MaxBytes {
		return nil, snapshot.ErrTooLarge
	}
	return list[snapshot.Episode](s.tx, `
		SELECT `+episodeColumns+`, n.narrative, e.text_purged_at,
		       CASE WHEN e.text_purged_at IS NOT NULL THEN e.trajectory_length END AS purged_length,
		       CASE WHEN e.rating IS NOT NULL THEN (
		           SELECT jsonb_agg(f ORDER BY f.id) FROM episode_feedback f WHERE f.seq = e.seq) END AS feedback,
		       CASE WHEN e.amended THEN (
		           SELECT jsonb_agg(m ORDER BY m.id) FROM episode_amendments m WHERE m.seq = e.seq) END AS amendments
		FROM episodes e JOIN agents a ON a.id = e.agent_id LEFT JOIN episode_narratives n USING (seq)
		WHERE e.seq IN (`+restingSeqs+`) ORDER BY e.seq`, settings.StandingEpisodes, settings.WidestWindow())
}

// Agents lists the agents, with the secrets of their endpoints left out.
func (s Snapshots) Agents() ([]snapshot.Agent, error) {
	agents, err := s.tx.Agents().All()
	if err != nil {
		return nil, err
	}
	failed, err := s.tx.Runs().FailedSafety(fleet.AgentIDs(agents))
	if err != nil {
		return nil, err
	}
	importIDs, err := value[map[int64]*int64](s.tx, `
		SELECT jsonb_object_agg(id, created_by_import) FROM agents WHERE workspace_id = $1`)
	if err != nil {
		return nil, err
	}
	versions, err := value[map[int64]fleet.Versions](s.tx,
		`SELECT jsonb_object_agg(id, versions) FROM agents WHERE workspace_id = $1`)
	if err != nil {
		return nil, err
	}
	kept := make([]snapshot.Agent, len(agents))
	for i, agent := range agents {
		kept[i] = snapshot.Agent{Key: agent.ID, Agent: agent, ImportID: importIDs[agent.ID], FailedSafety: failed[agent.ID]}
		kept[i].Versions = versions[agent.ID]
		kept[i].HadSecrets = agent.DropSecrets()
	}
	return kept, nil
}

// ModelsSince lists the models of the episodes that both happened and arrived since a moment.
func (s Snapshots) ModelsSince(moment time.Time) ([]string, error) {
	return list[string](s.tx, `
		SELECT DISTINCT model FROM episodes WHERE workspace_id = $1 AND counted_at >= $2 AND received_at >= $2 AND model <> ''
		ORDER BY 1 LIMIT 1000`, moment)
}

// Missing keeps those of the episodes that the workspace neither has nor has purged.
func (s Snapshots) Missing(episodes []snapshot.Episode) ([]snapshot.Episode, error) {
	positions, err := list[int](s.tx, `
		SELECT min(position) - 1 FROM unnest($2::text[], $3::text[]) WITH ORDINALITY AS g (agent, id, position)
		WHERE NOT EXISTS (SELECT FROM agents a JOIN episodes e ON e.agent_id = a.id
			WHERE a.workspace_id = $1 AND a.name = g.agent AND e.id = g.id)
		  AND NOT EXISTS (SELECT FROM agents a JOIN purged_episodes e ON e.agent_id = a.id
		      WHERE a.workspace_id = $1 AND a.name = g.agent AND e.id = g.id)
		GROUP BY agent, id ORDER BY 1`,
		column(episodes, func(e *snapshot.Episode) string { return e.Agent }),
		column(episodes, func(e *snapshot.Episode) string { return e.ID }))
	if err != nil {
		return nil, err
	}
	missing := make([]snapshot.Episode, len(positions))
	for i, position := range positions {
		missing[i] = episodes[position]
	}
	return missing, nil
}

// RestoreReviews gives an episode that has just been stored, as amended, its feedback and the history of its amendments.
func (s Snapshots) RestoreReviews(episode snapshot.Episode) error {
	stored, err := s.tx.Episodes().Get(episode.Agent, episode.ID)
	if err != nil {
		return err
	}
	for i := range episode.Feedback {
		if err := s.tx.Reviews().AddFeedback(stored.Seq, episode.Feedback[i]); err != nil {
			return err
		}
	}
	if len(episode.Amendments) == 0 {
		return nil
	}
	return s.tx.exec(`
		WITH marked AS (UPDATE episodes SET amended = true WHERE seq = $2)
		INSERT INTO episode_amendments (workspace_id, seq, before, after, reason, author, at)
		SELECT $1, $2, * FROM jsonb_to_recordset($3) AS m (before jsonb, after jsonb, reason text, author text, at timestamptz)`,
		stored.Seq, jsonb{episode.Amendments})
}

// RestorePurges marks those of some episodes, which have just been stored, whose text had been purged, and gives them
// the length that it had.
func (s Snapshots) RestorePurges(episodes []snapshot.Episode) error {
	type e = snapshot.Episode
	purged := slices.DeleteFunc(slices.Clone(episodes), func(episode e) bool { return episode.TextPurgedAt == nil })
	return s.tx.exec(`
		UPDATE episodes e SET text_purged_at = p.at, trajectory_length = p.length
		FROM unnest($2::text[], $3::text[], $4::timestamptz[], $5::integer[]) AS p (agent, id, at, length), agents a
		WHERE a.workspace_id = $1 AND a.name = p.agent AND e.agent_id = a.id AND e.id = p.id`,
		column(purged, func(e *e) string { return e.Agent }), column(purged, func(e *e) string { return e.ID }),
		column(purged, func(e *e) string { return timestampText(*e.TextPurgedAt) }),
		column(purged, func(e *e) *int32 { return e.PurgedLength }))
}

// MarkWoken starts afresh the record for assurance of some agents that have just been added, as a snapshot holds only
// its newest part.
func (s Snapshots) MarkWoken(agentIDs []int64) error {
	return s.tx.exec(`UPDATE agents SET woken_at = $3 WHERE workspace_id = $1 AND id = ANY($2)`, pq.Array(agentIDs), s.tx.Now)
}

// RestoreCompliance gives some agents that have just been added the plan compliance that they had.
func (s Snapshots) RestoreCompliance(agentIDs []int64, rows []director.DomainCompliance) error {
	return s.tx.exec(`
		INSERT INTO plan_compliance (workspace_id, agent_id, task_type, compliance, tasks)
		SELECT $1, a.id, c.task_type, c.compliance, c.tasks
		FROM jsonb_to_recordset($3) AS c (agent text, task_type text, compliance float8, tasks integer)
		JOIN agents a ON a.name = c.agent
		WHERE a.workspace_id = $1 AND a.id = ANY($2) ON CONFLICT DO NOTHING`, pq.Array(agentIDs), jsonb{rows})
}
