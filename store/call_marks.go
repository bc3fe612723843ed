package store

import (
	"time"

	"github.com/lib/pq"

	"tenure/core/rules/fleet"
	"tenure/core/rules/permit"
)

// AddMark stores a call that counts against an episode, and reports whether it is new. The caller holds the agent's lock.
func (s Calls) AddMark(agentID int64, scene permit.Scene, mark fleet.CallMark, at time.Time) (bool, error) {
	return s.tx.affectsAny(`
		INSERT INTO call_marks (workspace_id, agent_id, episode_id, trace_id, action, effect, approval_id, at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING`,
		agentID, scene.EpisodeID, scene.TraceID, mark.Action, mark.Effect, mark.ApprovalID, at)
}

// AgentScene names episodes of one agent.
type AgentScene struct {
	AgentID int64
	permit.Scene
}

// MarkedEpisodes lists the seqs of the stored episodes in those of the scenes that a call has marked.
func (s Calls) MarkedEpisodes(scenes []AgentScene) ([]int64, error) {
	return list[int64](s.tx, `
		WITH marked AS MATERIALIZED (
			SELECT * FROM unnest($2::bigint[], $3::text[], $4::text[]) AS given (agent_id, episode_id, trace_id)
			WHERE EXISTS (SELECT FROM call_marks m
				WHERE m.agent_id = given.agent_id AND m.episode_id = given.episode_id AND m.trace_id = given.trace_id))
		SELECT e.seq FROM marked m, LATERAL (
			SELECT seq FROM episodes WHERE agent_id = m.agent_id AND id = m.episode_id AND NOT benchmark OFFSET 0) e
		UNION
		SELECT e.seq FROM marked m, LATERAL (
			SELECT seq FROM span_episodes l JOIN episodes USING (seq)
			WHERE l.workspace_id = $1 AND l.trace_id = m.trace_id AND agent_id = m.agent_id OFFSET 0) e`,
		column(scenes, func(s *AgentScene) int64 { return s.AgentID }),
		column(scenes, func(s *AgentScene) string { return s.EpisodeID }),
		column(scenes, func(s *AgentScene) string { return s.TraceID }))
}

// MarksOf gives the calls that count against each of some episodes, by seq.
// Where an agent ran several times in one trace, a call belongs to the run that is nearest to it in time.
func (s Calls) MarksOf(seqs []int64) (map[int64][]fleet.CallMark, error) {
	return value[map[int64][]fleet.CallMark](s.tx, `
		SELECT jsonb_object_agg(e.seq, (
			SELECT jsonb_agg(jsonb_build_object('action', m.action, 'effect', m.effect, 'approval_id', m.approval_id)
			                 ORDER BY m.at, m.action)
			FROM call_marks m
			WHERE m.agent_id = e.agent_id AND (m.episode_id = e.id OR m.episode_id = '' AND m.trace_id = own.trace_id AND e.seq = (
				SELECT run.seq FROM span_episodes l JOIN episodes run USING (seq)
				WHERE l.workspace_id = $1 AND l.trace_id = m.trace_id AND run.agent_id = m.agent_id
				ORDER BY greatest(run.timestamp - m.at,
				                  m.at - run.timestamp - coalesce(run.latency_ms, 0) * interval '1 millisecond'), run.seq
				LIMIT 1))))
		FROM episodes e LEFT JOIN span_episodes own USING (seq) WHERE e.workspace_id = $1 AND e.seq = ANY($2)`, pq.Array(seqs))
}

// PurgeBefore removes an agent's calls from before a moment, which hold the start of their arguments.
func (s Calls) PurgeBefore(agentID int64, before time.Time) error {
	return s.tx.exec(`DELETE FROM calls WHERE workspace_id = $1 AND agent_id = $2 AND at < $3`, agentID, before)
}

// PurgeMarksBefore removes the marks of an agent's calls from before a moment. An episode that is kept has its own copy.
func (s Calls) PurgeMarksBefore(agentID int64, before time.Time) error {
	return s.tx.exec(`DELETE FROM call_marks WHERE workspace_id = $1 AND agent_id = $2 AND at < $3`, agentID, before)
}
