package store

import "tenure/core/rules/constitution"

// RuleCounts counts, by rule, what rules found on the workspace's newest episodes.
func (s Episodes) RuleCounts(newest int) (map[string]constitution.Counts, error) {
	rows, err := list[struct {
		constitution.Counts
		Name string
	}](s.tx, `
		WITH newest AS MATERIALIZED (
			SELECT ruling FROM episodes WHERE workspace_id = $1 ORDER BY counted_at DESC, seq DESC LIMIT $2)
		SELECT name, count(*) FILTER (WHERE state = 'fired') AS marked,
		       count(*) FILTER (WHERE state = 'unevaluated') AS unevaluated, count(*) FILTER (WHERE state = 'waiting') AS waiting
		FROM (
			SELECT jsonb_array_elements(ruling->'fired')->>'name' AS name, 'fired' AS state FROM newest
			UNION ALL
			SELECT jsonb_array_elements_text(ruling->state), state FROM newest, unnest(ARRAY['unevaluated', 'waiting']) state) found
		GROUP BY name`, newest)
	if err != nil {
		return nil, err
	}
	counts := make(map[string]constitution.Counts, len(rows))
	for _, row := range rows {
		counts[row.Name] = row.Counts
	}
	return counts, nil
}

// KeepingFindings lists the agents with an episode that keeps what rules found in text that was purged or masked.
func (s Episodes) KeepingFindings() ([]int64, error) {
	return list[int64](s.tx, `
		SELECT a.id FROM agents a, LATERAL (
			SELECT FROM episodes e
			WHERE e.agent_id = a.id AND ruling IS NOT NULL AND (text_purged_at IS NOT NULL OR ruling ? 'before_masking')
			LIMIT 1) kept
		WHERE a.workspace_id = $1`)
}
