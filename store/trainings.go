package store

import (
	"fmt"

	"tenure/core/rules/listing"
	"tenure/core/rules/training"
)

// Trainings reads and writes trainings, and what becomes of their adapters.
type Trainings struct{ tx *Tx }

// Trainings returns the queries on trainings.
func (tx *Tx) Trainings() Trainings { return Trainings{tx} }

var (
	// A training whose server was killed has failed, though nobody is left to write that down.
	workerLost = `(t.status = 'running' AND NOT ` + alive("t.worker") + `)`
	// One whose server was only cut off goes on, and ends as any other.
	unended      = `t.status IN ('queued', 'running')`
	openTraining = unended + ` AND NOT ` + workerLost

	// In these two, $2 is the time.
	trainingColumns = `
		t.id, t.domain, t.base_model, t.pairs, t.requested_by, t.created_at, t.started_at, t.finished_at, t.folder, t.losses,
		CASE WHEN ` + workerLost + ` THEN 'failed' ELSE t.status END AS status,
		CASE WHEN ` + workerLost + ` THEN 'the server that ran it stopped answering' ELSE t.reason END AS reason,
		t.agent_id, a.name AS agent, t.base_agent_id, b.name AS base_agent, t.benchmark_id, t.compared, t.adopted_at,
		CASE WHEN t.adopted_at IS NULL THEN r.id ELSE t.approval_id END AS approval_id`
	trainingSource = `trainings t LEFT JOIN agents a ON a.id = t.agent_id LEFT JOIN agents b ON b.id = t.base_agent_id
		LEFT JOIN approvals r ON r.id = t.approval_id` + stillPending + ` WHERE t.workspace_id = $1`
)

// Create stores a queued or a skipped training, and returns its id.
func (s Trainings) Create(t training.Training) (int64, error) {
	return value[int64](s.tx, `
		INSERT INTO trainings (workspace_id, domain, base_model, status, reason, pairs, requested_by, created_at, finished_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) RETURNING id`,
		t.Domain, t.BaseModel, t.Status, t.Reason, t.Pairs, t.RequestedBy, s.tx.Now, t.FinishedAt)
}

// Get returns a training with its output.
func (s Trainings) Get(id int64) (training.Training, error) {
	return get[training.Training](s.tx, fmt.Sprintf("training %d", id),
		`SELECT `+trainingColumns+`, t.log, t.stderr FROM `+trainingSource+` AND t.id = $3`, s.tx.Now, id)
}

// List returns a page of trainings, newest first.
func (s Trainings) List(page listing.Request) (listing.Page[training.Training], error) {
	idOf := func(t training.Training) int64 { return t.ID }
	return newestFirst(s.tx, page, idOf, "t.id", trainingColumns, trainingSource, s.tx.Now)
}

// OpenIn returns the id of a domain's unfinished training, or nil.
func (s Trainings) OpenIn(domain string) (*int64, error) {
	return find[int64](s.tx, `SELECT id FROM trainings t WHERE workspace_id = $1 AND domain = $2 AND `+openTraining, domain)
}

// Claim starts a training. It reports false if that is no longer queued.
func (s Trainings) Claim(id int64, worker string) (bool, error) {
	return s.tx.affectsAny(`
		UPDATE trainings SET status = 'running', started_at = $3, worker = $4
		WHERE workspace_id = $1 AND id = $2 AND status = 'queued'`, id, s.tx.Now, worker)
}

// Progress stores the count of pairs, and the output if that is not nil. It reports false if the training has ended.
func (s Trainings) Progress(id int64, pairs int, output *training.Output) (bool, error) {
	open, err := s.tx.affect(`UPDATE trainings t SET pairs = $3 WHERE workspace_id = $1 AND id = $2 AND `+unended, id, pairs)
	if err != nil {
		return open > 0, err
	}
	if output != nil {
		err := s.tx.exec(`
			UPDATE trainings SET log = $3, stderr = $4, losses = $5 WHERE workspace_id = $1 AND id = $2`,
			id, output.Log, output.Stderr, jsonb{output.Losses})
		if err != nil {
			return open > 0, err
		}
	}
	return open > 0, nil
}

// End gives a training its final status. It reports false if it already has one.
func (s Trainings) End(id int64, status training.Status, reason, folder string) (bool, error) {
	return s.tx.affectsAny(`
		UPDATE trainings t SET status = $3, reason = $4, folder = $5, finished_at = $6
		WHERE workspace_id = $1 AND id = $2 AND `+unended,
		id, status, reason, folder, s.tx.Now)
}

// SaveAdapter stores an adapter's agents, benchmark and request.
// The caller holds its agent's lock or, to register it, the organisation chart's.
func (s Trainings) SaveAdapter(t training.Training) error {
	return s.tx.exec(`
		UPDATE trainings SET agent_id = $3, base_agent_id = $4, benchmark_id = $5, compared = $6, approval_id = $7
		WHERE workspace_id = $1 AND id = $2`, t.ID, t.AgentID, t.BaseAgentID, t.BenchmarkID, jsonb{t.Compared}, t.ApprovalID)
}

// Adopted returns the training whose adapter is preferred in a domain, or nil.
func (s Trainings) Adopted(domain string) (*training.Training, error) {
	return find[training.Training](s.tx, `
		SELECT `+trainingColumns+` FROM `+trainingSource+` AND t.domain = $3 AND t.adopted_at IS NOT NULL`, s.tx.Now, domain)
}

// Adopt puts an adapter in the place of its domain's last one.
func (s Trainings) Adopt(id int64, domain string) error {
	// Two adapters have two agents' locks, so the domain needs one of its own.
	err := s.tx.exec(`
		SELECT pg_advisory_xact_lock(hashtextextended($1::bigint || ' adapters ' || $2, 0))`, domain)
	if err != nil {
		return err
	}
	err = s.tx.exec(`
		UPDATE trainings SET adopted_at = NULL WHERE workspace_id = $1 AND domain = $2 AND adopted_at IS NOT NULL`, domain)
	if err != nil {
		return err
	}
	return s.tx.exec(`UPDATE trainings SET adopted_at = $3 WHERE workspace_id = $1 AND id = $2`, id, s.tx.Now)
}

// Withdraw ends an adapter's adoption.
func (s Trainings) Withdraw(id int64) error {
	return s.tx.exec(`UPDATE trainings SET adopted_at = NULL WHERE workspace_id = $1 AND id = $2`, id)
}

// WithdrawAgent ends the adoption of the adapter that an agent is, if it is one, and names its domain.
func (s Trainings) WithdrawAgent(agentID int64) ([]string, error) {
	return list[string](s.tx, `
		UPDATE trainings SET adopted_at = NULL WHERE workspace_id = $1 AND agent_id = $2 AND adopted_at IS NOT NULL
		RETURNING domain`,
		agentID)
}
