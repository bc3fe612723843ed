package store

import "tenure/core/rules/auth"

// PutIdentity returns the user whom an issuer knows by a subject, made if need be, under their present name.
func (s Accounts) PutIdentity(identity auth.Identity) (auth.User, error) {
	if err := s.tx.exec(`SELECT pg_advisory_xact_lock(hashtext('identity'), hashtext($1))`, identity.Subject); err != nil {
		return auth.User{}, err
	}
	user, err := find[auth.User](s.tx, `
		UPDATE users SET name = $3 WHERE id = (SELECT user_id FROM identities WHERE issuer = $1 AND subject = $2) RETURNING *`,
		identity.Issuer, identity.Subject, identity.Name)
	if err != nil {
		return auth.User{}, err
	}
	if user == nil {
		user = new(auth.User)
		*user, err = s.Create(auth.User{Name: identity.Name})
		if err != nil {
			return auth.User{}, err
		}
	}
	return *user, s.tx.exec(`
		INSERT INTO identities (issuer, subject, user_id, email) VALUES ($1, $2, $3, $4) ON CONFLICT (issuer, subject) DO UPDATE
		SET email = $4`,
		identity.Issuer, identity.Subject, user.ID, identity.Email)
}

// PutByGroups gives a user a role or, for an empty one, removes them. A role that a person set stays.
// It reports whether anything changed.
func (s Members) PutByGroups(userID int64, role auth.Role) (bool, error) {
	if role == "" {
		return s.tx.affectsAny(`DELETE FROM memberships WHERE workspace_id = $1 AND user_id = $2 AND by_groups`, userID)
	}
	return s.tx.affectsAny(`
		INSERT INTO memberships AS m (workspace_id, user_id, role, joined_at, by_groups) VALUES ($1, $2, $3, $4, true)
		ON CONFLICT (workspace_id, user_id) DO UPDATE SET role = $3 WHERE m.by_groups AND m.role <> $3`, userID, role, s.tx.Now)
}
