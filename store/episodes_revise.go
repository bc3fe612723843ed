package store

import (
	"github.com/lib/pq"

	"tenure/core/fleet"
)

// Whole returns episodes with their narratives, by seq.
func (s Episodes) Whole(seqs []int64) (map[int64]fleet.Episode, error) {
	episodes, err := list[fleet.Episode](s.tx, `
		SELECT `+episodeColumns+`, n.narrative
		FROM episodes e JOIN agents a ON a.id = e.agent_id LEFT JOIN episode_narratives n USING (seq)
		WHERE e.workspace_id = $1 AND e.seq = ANY($2)`, pq.Array(seqs))
	bySeq := make(map[int64]fleet.Episode, len(episodes))
	for _, episode := range episodes {
		bySeq[episode.Seq] = episode
	}
	return bySeq, err
}

// Revise stores the parts of episodes that can arrive late: judgement, usage, cost and narrative.
// A late model can bring one into a marked outage, unless that would excuse a failure by the agent's own word.
// The caller holds their agents' locks, and sums their days again.
func (s Episodes) Revise(episodes []fleet.Episode) error {
	type e = fleet.Episode
	return s.tx.exec(`
		WITH given AS (
			SELECT * FROM unnest(
				$2::bigint[], $3::boolean[], $4::float8[], $5::boolean[], $6::float8[], $7::text[], $8::float8[], $9::boolean[],
				$10::bigint[], $11::bigint[], $12::bigint[], $13::bigint[], $14::text[], $15::jsonb[]
			) AS g (seq, success, score, intervention, compliance, model, cost_usd, cost_computed,
				input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, failure_reason, narrative)
		), narratives AS (
			INSERT INTO episode_narratives (seq, narrative) SELECT seq, narrative FROM given WHERE narrative <> '{}'
			ON CONFLICT (seq) DO UPDATE SET narrative = excluded.narrative
		)
		UPDATE episodes e SET success = g.success, score = g.score, intervention = g.intervention, compliance = g.compliance,
			scored_at = CASE WHEN e.success IS NULL AND g.success IS NOT NULL THEN $16 ELSE e.scored_at END,
			model = g.model, cost_usd = g.cost_usd, cost_computed = g.cost_computed, input_tokens = g.input_tokens, output_tokens = g.output_tokens,
			cache_read_tokens = g.cache_read_tokens, cache_write_tokens = g.cache_write_tokens, failure_reason = g.failure_reason,
			in_outage = CASE WHEN e.model = g.model OR (e.reported_by = 'agent' AND e.success IS FALSE AND NOT e.in_outage) THEN e.in_outage
				ELSE EXISTS (SELECT FROM outages o, (SELECT e.counted_at, g.model) e WHERE o.workspace_id = $1 AND `+covers+`) END
		FROM given g WHERE e.workspace_id = $1 AND e.seq = ANY($2) AND e.seq = g.seq`,
		column(episodes, func(e *e) int64 { return e.Seq }),
		column(episodes, func(e *e) *bool { return e.Success }),
		column(episodes, func(e *e) *float64 { return e.Score }),
		column(episodes, func(e *e) *bool { return e.Intervention }),
		column(episodes, func(e *e) *float64 { return e.Compliance }),
		column(episodes, func(e *e) string { return e.Model }),
		column(episodes, func(e *e) *float64 { return e.CostUSD }),
		column(episodes, func(e *e) bool { return e.CostComputed }),
		column(episodes, func(e *e) *int64 { return e.InputTokens }),
		column(episodes, func(e *e) *int64 { return e.OutputTokens }),
		column(episodes, func(e *e) *int64 { return e.CacheReadTokens }),
		column(episodes, func(e *e) *int64 { return e.CacheWriteTokens }),
		column(episodes, func(e *e) string { return e.FailureReason }),
		column(episodes, func(e *e) jsonb { return jsonb{&e.Narrative} }),
		s.tx.Now)
}
