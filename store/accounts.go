package store

import (
	"time"

	"tenure/core/rules/auth"
)

// Accounts reads and writes users and their sign-ins, which belong to no one workspace.
type Accounts struct{ tx *Tx }

// Accounts returns the queries on accounts.
func (tx *Tx) Accounts() Accounts { return Accounts{tx.unbound()} }

// Create stores a new user.
func (s Accounts) Create(user auth.User) (auth.User, error) {
	return value[auth.User](s.tx, `
		INSERT INTO users (email, name, password_hash, simulated) VALUES ($1, $2, nullif($3, ''::bytea), $4) RETURNING *`,
		user.Email, user.Name, user.PasswordHash, user.Simulated)
}

// Update stores a user's address, name and password.
func (s Accounts) Update(user auth.User) error {
	return s.tx.exec(`UPDATE users SET email = $2, name = $3, password_hash = $4 WHERE id = $1`,
		user.ID, user.Email, user.Name, user.PasswordHash)
}

// ResetPassword replaces a user's password, ends their sessions, and forgets the wrong attempts at it.
func (s Accounts) ResetPassword(user auth.User, hash []byte) error {
	return s.tx.exec(`
		WITH ended AS (DELETE FROM sessions WHERE user_id = $1), forgotten AS (DELETE FROM sign_in_attempts WHERE email = $2)
		UPDATE users SET password_hash = $3 WHERE id = $1`, user.ID, user.Email, hash)
}

// FindByEmail returns the user with the address, or nil.
func (s Accounts) FindByEmail(email string) (*auth.User, error) {
	return find[auth.User](s.tx, `SELECT * FROM users WHERE email = $1 AND email <> ''`, email)
}

// OpenSession stores a signed-in browser, and clears away the sessions that have ended.
func (s Accounts) OpenSession(userID int64, secret, userAgent string, expiresAt time.Time) error {
	return s.tx.exec(`
		WITH ended AS (DELETE FROM sessions WHERE expires_at <= $4)
		INSERT INTO sessions (user_id, secret_hash, user_agent, created_at, expires_at) VALUES ($1, $2, $3, $4, $5)`,
		userID, auth.HashSecret(secret), userAgent, s.tx.Now, expiresAt)
}

// FindVisitor returns whoever holds a live session with the secret, or nil.
func (s Accounts) FindVisitor(secret string) (*auth.Visitor, error) {
	visitor, err := find[auth.Visitor](s.tx, `
		SELECT s.id AS session_id, u.id AS "user.id", u.email AS "user.email", u.name AS "user.name",
		       u.password_hash AS "user.password_hash", u.simulated AS "user.simulated"
		FROM sessions s JOIN users u ON u.id = s.user_id
		WHERE s.secret_hash = $1 AND s.expires_at > $2`, auth.HashSecret(secret), s.tx.Now)
	if err != nil || visitor == nil {
		return nil, err
	}
	visitor.Memberships, err = s.Memberships(visitor.User.ID)
	return visitor, err
}

// Memberships lists a user's workspaces, oldest first.
func (s Accounts) Memberships(userID int64) ([]auth.Membership, error) {
	return list[auth.Membership](s.tx, `
		SELECT w.*, m.role FROM memberships m JOIN workspaces w ON w.id = m.workspace_id
		WHERE m.user_id = $1 ORDER BY w.id`, userID)
}

// Sessions lists a user's live sessions, newest first.
func (s Accounts) Sessions(userID int64) ([]auth.Session, error) {
	return list[auth.Session](s.tx, `
		SELECT id, user_agent, created_at FROM sessions
		WHERE user_id = $1 AND expires_at > $2 ORDER BY id DESC`, userID, s.tx.Now)
}

// CloseSession ends one of a user's sessions.
func (s Accounts) CloseSession(userID, sessionID int64) error {
	return s.tx.change("such session", `DELETE FROM sessions WHERE user_id = $1 AND id = $2`, userID, sessionID)
}

// CloseOtherSessions ends all of a user's sessions but one.
func (s Accounts) CloseOtherSessions(userID, keptID int64) error {
	return s.tx.exec(`DELETE FROM sessions WHERE user_id = $1 AND id <> $2`, userID, keptID)
}

// Attempts counts the recent password attempts that were not right.
type Attempts struct {
	OfBoth    int
	OfEmail   int
	OfAddress int
}

// CountAttempts counts the attempts since a time. Callers take turns, so a burst cannot outrun the count.
func (s Accounts) CountAttempts(email, address string, since time.Time) (Attempts, error) {
	if err := s.tx.exec(`SELECT pg_advisory_xact_lock(hashtext('sign-in'), 0)`); err != nil {
		return Attempts{}, err
	}
	return value[Attempts](s.tx, `
		WITH forgotten AS (DELETE FROM sign_in_attempts WHERE at <= $3)
		SELECT count(*) FILTER (WHERE email = $1 AND address = $2) AS of_both,
		       count(*) FILTER (WHERE email = $1) AS of_email,
		       count(*) FILTER (WHERE address = $2) AS of_address
		FROM sign_in_attempts WHERE at > $3`, email, address, since)
}

// AddAttempt records a password attempt that is about to be checked.
func (s Accounts) AddAttempt(email, address string) error {
	return s.tx.exec(`INSERT INTO sign_in_attempts VALUES ($1, $2, $3)`, email, address, s.tx.Now)
}

// ClearAttempts forgets the attempts that led up to a right password.
func (s Accounts) ClearAttempts(email, address string) error {
	return s.tx.exec(`DELETE FROM sign_in_attempts WHERE email = $1 AND address = $2`, email, address)
}
