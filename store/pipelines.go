package store

import (
	"fmt"
	"slices"
	"time"

	"github.com/lib/pq"

	"tenure/core/rules/attribution"
	"tenure/core/rules/listing"
)

// Pipelines reads and writes pipelines and their subtasks.
type Pipelines struct{ tx *Tx }

// Pipelines returns the queries on pipelines.
func (tx *Tx) Pipelines() Pipelines { return Pipelines{tx} }

const pipelineColumns = `p.number, p.id, p.timestamp, p.policy_version, p.figures AS pipeline_figures`

// Unknown returns the pipelines whose ids are not taken.
func (s Pipelines) Unknown(pipelines []attribution.Submission) ([]attribution.Submission, error) {
	taken, err := list[string](s.tx, `SELECT id FROM pipelines WHERE workspace_id = $1 AND id = ANY($2) ORDER BY id COLLATE "C"`,
		column(pipelines, func(p *attribution.Submission) string { return p.ID }))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(pipelines), func(p attribution.Submission) bool {
		_, found := slices.BinarySearch(taken, p.ID)
		return found
	}), nil
}

// Add stores a pipeline whose agents exist. It reports false, and stores nothing, if the id is taken.
func (s Pipelines) Add(pipeline attribution.Pipeline) (bool, error) {
	return s.tx.affectsAny(`
		WITH added AS (
			INSERT INTO pipelines (workspace_id, id, timestamp, policy_version, failed, figures, contributions)
			VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (workspace_id, id) DO NOTHING RETURNING number)
		INSERT INTO subtasks (workspace_id, pipeline, position, agent_id, episode_id, status, excused, caused, subtask)
		SELECT $1, number, position, (SELECT id FROM agents WHERE workspace_id = $1 AND name = subtask->>'agent'),
		       coalesce(subtask->>'episode_id', ''),
		       subtask->>'status', (subtask->'excused')::boolean, (subtask->'failures_caused')::float8, subtask
		FROM added, jsonb_array_elements($8) WITH ORDINALITY AS given (subtask, position)`,
		pipeline.ID, timestampText(pipeline.Timestamp), pipeline.PolicyVersion, pipeline.Failed,
		jsonb{pipeline.PipelineFigures}, jsonb{pipeline.Contributions}, jsonb{pipeline.Subtasks})
}

// Get returns a whole pipeline, with its agents under the names that they have now.
func (s Pipelines) Get(id string) (attribution.Pipeline, error) {
	pipeline, err := get[attribution.Pipeline](s.tx, fmt.Sprintf("pipeline %q", id), `
		SELECT `+pipelineColumns+`, contributions FROM pipelines p WHERE workspace_id = $1 AND id = $2`, id)
	if err != nil {
		return pipeline, err
	}
	type row struct {
		Judged attribution.JudgedSubtask
		Name   string
	}
	rows, err := list[row](s.tx, `
		SELECT subtask AS judged, coalesce(a.name, subtask->>'agent', '') AS name FROM subtasks s
		LEFT JOIN agents a ON a.id = s.agent_id
		WHERE s.workspace_id = $1 AND pipeline = $2 ORDER BY position`, pipeline.Number)
	if err != nil {
		return attribution.Pipeline{}, err
	}
	names := map[string]string{}
	for _, row := range rows {
		names[row.Judged.Agent] = row.Name
		row.Judged.Agent = row.Name
		pipeline.Subtasks = append(pipeline.Subtasks, row.Judged)
	}
	for _, share := range pipeline.Contributions {
		if share.Agent != nil {
			*share.Agent = names[*share.Agent]
		}
	}
	return pipeline, nil
}

// OutageFlips names the subtasks of a pipeline, by their place from 0, that have entered or left an outage.
type OutageFlips struct {
	ID     string
	Places []int
}

// OutOfStep lists the pipelines whose blame has not followed some agents' episodes of a period into an outage, or out of one.
// The period includes its end.
func (s Pipelines) OutOfStep(start, end time.Time, agentIDs []int64) ([]OutageFlips, error) {
	return list[OutageFlips](s.tx, `
		SELECT p.id, jsonb_agg(s.position - 1) AS places
		FROM episodes e JOIN subtasks s ON s.agent_id = e.agent_id AND s.episode_id = e.id
		JOIN pipelines p ON p.number = s.pipeline
		WHERE e.workspace_id = $1 AND e.agent_id = ANY($4) AND e.reported_by = 'pipeline'
		  AND e.counted_at BETWEEN $2 AND $3 AND e.in_outage <> (s.subtask @> '{"in_outage": true}')
		GROUP BY p.number ORDER BY p.number`, start, end, pq.Array(agentIDs))
}

// SaveBlame replaces the verdict on a stored pipeline.
func (s Pipelines) SaveBlame(pipeline attribution.Pipeline) error {
	return s.tx.exec(`
		WITH saved AS (UPDATE pipelines SET figures = $3, contributions = $4 WHERE workspace_id = $1 AND number = $2)
		UPDATE subtasks s
		SET excused = (given.subtask->'excused')::boolean, caused = (given.subtask->'failures_caused')::float8,
			subtask = given.subtask
		FROM jsonb_array_elements($5) WITH ORDINALITY AS given (subtask, position)
		WHERE s.workspace_id = $1 AND s.pipeline = $2 AND s.position = given.position`,
		pipeline.Number, jsonb{pipeline.PipelineFigures}, jsonb{pipeline.Contributions}, jsonb{pipeline.Subtasks})
}

// List returns a page of pipelines, the last to arrive first.
func (s Pipelines) List(filter attribution.Filter, page listing.Request) (listing.Page[attribution.PipelineSummary], error) {
	var where conditions
	where.andIf(filter.Agent != "", `p.number IN (SELECT pipeline FROM subtasks e WHERE `+agentNamed+`)`, filter.Agent)
	where.andIf(filter.Outcome != "", `(p.failed > 0) = ?`, filter.Outcome == string(attribution.Failed))
	return newestFirst(s.tx, page, func(p attribution.PipelineSummary) int64 { return p.Number },
		`p.number`, pipelineColumns, `pipelines p WHERE p.workspace_id = $1`+where.sql, where.args...)
}

// OfEpisode returns the pipeline and the subtask that an episode came from, or nil.
func (s Pipelines) OfEpisode(agentID int64, episodeID string) (*attribution.Source, error) {
	return find[attribution.Source](s.tx, `
		SELECT p.id AS pipeline, s.subtask->>'id' AS subtask, s.excused FROM subtasks s JOIN pipelines p ON p.number = s.pipeline
		WHERE s.workspace_id = $1 AND s.agent_id = $2 AND s.episode_id = $3`, agentID, episodeID)
}

// Solo counts, among each agent's newest scored episodes, those that came from no pipeline.
func (s Pipelines) Solo(agents []string, newest int) ([]attribution.Solo, error) {
	return list[attribution.Solo](s.tx, `
		SELECT a.name AS agent, count(*) AS episodes, count(*) FILTER (WHERE NOT e.success) AS failures
		FROM agents a, LATERAL (
			SELECT reported_by, success FROM episodes WHERE agent_id = a.id AND usable AND NOT benchmark
			ORDER BY counted_at DESC, seq DESC LIMIT $3) e
		WHERE a.workspace_id = $1 AND a.name = ANY($2) AND e.reported_by <> 'pipeline'
		GROUP BY a.name`, pq.Array(agents), newest)
}

const tallyColumns = `
	count(*) FILTER (WHERE status <> 'skipped') AS subtasks, count(*) FILTER (WHERE status = 'failed' AND NOT excused) AS own,
	coalesce(sum(caused), 0) AS caused, count(*) FILTER (WHERE excused) AS excused`

// countedSubtasks leaves out those whose episodes an outage covers.
const countedSubtasks = `(
	SELECT * FROM subtasks s
	WHERE NOT EXISTS (SELECT FROM episodes e WHERE e.agent_id = s.agent_id AND e.id = s.episode_id AND e.in_outage)) s`

// Tally adds up an agent's part in the pipelines from a moment on.
func (s Pipelines) Tally(agentID int64, since time.Time) (attribution.Tally, error) {
	return value[attribution.Tally](s.tx, `
		SELECT `+tallyColumns+` FROM `+countedSubtasks+` JOIN pipelines p ON p.number = s.pipeline
		WHERE s.workspace_id = $1 AND s.agent_id = $2 AND p.timestamp >= $3`, agentID, since)
}

// Involvements returns a page of the pipelines in which an agent failed or caused a failure, the last to arrive first.
func (s Pipelines) Involvements(agentID int64, page listing.Request) (listing.Page[attribution.Involvement], error) {
	return newestFirst(s.tx, page, func(i attribution.Involvement) int64 { return i.Number },
		`p.number`, `p.number, p.id AS pipeline, p.timestamp, subtasks, own, caused, excused`, `
		(SELECT pipeline, `+tallyColumns+` FROM `+countedSubtasks+` WHERE agent_id = $2 GROUP BY pipeline) t
		JOIN pipelines p ON p.number = t.pipeline
		WHERE p.workspace_id = $1 AND own + caused + excused > 0`, agentID)
}
