package store

import "time"

// CachedReports keeps a large workspace's answers about its whole fleet.
type CachedReports struct{ tx *Tx }

// CachedReports returns the queries on cached reports, whose table is overviews.
func (tx *Tx) CachedReports() CachedReports { return CachedReports{tx} }

// FleetState tells whether an answer still holds.
type FleetState struct {
	// Basis changes with the policy, the day, and the names and teams of agents. No answer outlives it.
	Basis string
	// Revision changes with any episode, any agent's status and any domain's length.
	Revision string
}

// CacheKey names one cached report. Params is JSON.
type CacheKey struct{ Name, Params string }

// CachedReport is an answer as it was at one time.
type CachedReport struct {
	FleetState
	Answer []byte
	MadeAt time.Time
}

// State returns the fleet's state now, with its number of episodes.
func (s CachedReports) State() (FleetState, int, error) {
	now, err := value[struct {
		FleetState
		Episodes int
	}](s.tx, `
		SELECT concat_ws(' ', (SELECT max(version) FROM policies WHERE workspace_id = $1), $2::text, $3::text,
		                 sum(hashtextextended(a.name, a.id) # hashtextextended(t.name, a.id))) AS basis,
		       concat_ws(' ', sum(a.last_seq), sum(a.rewrites), max(a.status_changed_at), (SELECT max(set_at) FROM domains
		           WHERE workspace_id = $1)) AS revision,
		       coalesce(sum(a.episodes), 0) AS episodes
		FROM agents a JOIN teams t ON t.id = a.team_id WHERE a.workspace_id = $1`,
		dateText(s.tx.Today()), s.tx.Workspace.TimeZone)
	return now.FleetState, now.Episodes, err
}

const fromFreshReport = `
	FROM overviews WHERE workspace_id = $1 AND name = $2 AND question = $3 AND basis = $4 AND (revision = $5 OR made_at > $6)`

// Find returns the kept answer if it is of this basis, and either of this revision or made after a moment. Otherwise it is nil.
func (s CachedReports) Find(key CacheKey, now FleetState, madeAfter time.Time) (*CachedReport, error) {
	return find[CachedReport](s.tx, `
		SELECT basis, revision, answer, made_at`+fromFreshReport, key.Name, key.Params, now.Basis, now.Revision, madeAfter)
}

// Confirm reports whether Find would return an answer. An older one that still holds is dated now,
// so that the first episode after a quiet time does not leave it too old to show.
func (s CachedReports) Confirm(key CacheKey, now FleetState, madeAfter time.Time) (bool, error) {
	return value[bool](s.tx, `
		WITH confirmed AS (
			UPDATE overviews SET made_at = $7
			WHERE workspace_id = $1 AND name = $2 AND question = $3 AND basis = $4 AND revision = $5 AND made_at <= $6)
		SELECT count(*) > 0`+fromFreshReport, key.Name, key.Params, now.Basis, now.Revision, madeAfter, s.tx.Now)
}

// Keep stores an answer, unless a later one is there. asked says that a reader had to wait for it.
func (s CachedReports) Keep(key CacheKey, made CachedReport, asked bool) error {
	return s.tx.exec(`
		INSERT INTO overviews AS o (workspace_id, name, question, answer, basis, revision, made_at, asked_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, CASE WHEN $8 THEN $7::timestamptz END)
		ON CONFLICT (workspace_id, name, question) DO UPDATE
		SET answer = $4, basis = $5, revision = $6, made_at = $7, asked_at = coalesce(excluded.asked_at, o.asked_at)
		WHERE o.made_at <= $7`,
		key.Name, key.Params, made.Answer, made.Basis, made.Revision, made.MadeAt, asked)
}

// Wanted returns the latest few reports, besides the usual ones, that were asked for after a moment.
// It drops the others that were made before it.
func (s CachedReports) Wanted(since time.Time, most int, usual []CacheKey) ([]CacheKey, error) {
	const unusual = `workspace_id = $1 AND (name, question) NOT IN (SELECT * FROM unnest($2::text[], $3::text[]))`
	names := column(usual, func(q *CacheKey) string { return q.Name })
	params := column(usual, func(q *CacheKey) string { return q.Params })
	if err := s.tx.exec(`DELETE FROM overviews WHERE `+unusual+` AND made_at < $4`, names, params, since); err != nil {
		return nil, err
	}
	return list[CacheKey](s.tx, `
		SELECT name, question AS params FROM overviews WHERE `+unusual+` AND asked_at > $4 ORDER BY asked_at DESC LIMIT $5`,
		names, params, since, most)
}
