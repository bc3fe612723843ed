package store

import "time"

// SentForms keeps sealed content for forms, by id.
type SentForms struct{ tx *Tx }

// SentForms returns the queries on sent forms, which belong to no workspace.
func (tx *Tx) SentForms() SentForms { return SentForms{tx.unbound()} }

// Claim adds a form without content. It reports false if the form is there already.
func (s SentForms) Claim(id []byte) (bool, error) {
	return s.tx.affectsAny(`INSERT INTO sent_forms (id, created_at) VALUES ($1, $2) ON CONFLICT DO NOTHING`, id, s.tx.Now)
}

// Put stores a form's content, in place of any that it had.
func (s SentForms) Put(id, sealed []byte) error {
	return s.tx.exec(`
		INSERT INTO sent_forms (id, sealed, created_at) VALUES ($1, $2, $3)
		ON CONFLICT (id) DO UPDATE SET sealed = excluded.sealed`, id, sealed, s.tx.Now)
}

// SentForm is a row's content, which is nil while it has none.
type SentForm struct{ Sealed []byte }

// Find returns a form, or nil.
func (s SentForms) Find(id []byte) (*SentForm, error) {
	return find[SentForm](s.tx, `SELECT sealed FROM sent_forms WHERE id = $1`, id)
}

// Take deletes a form and returns it, or nil.
func (s SentForms) Take(id []byte) (*SentForm, error) {
	return find[SentForm](s.tx, `DELETE FROM sent_forms WHERE id = $1 RETURNING sealed`, id)
}

// DeleteBefore removes the forms that were sent before a moment.
func (s SentForms) DeleteBefore(moment time.Time) error {
	return s.tx.exec(`DELETE FROM sent_forms WHERE created_at < $1`, moment)
}
