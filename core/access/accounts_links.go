package access

import (
	"context"
	"fmt"
	"strings"

	"tenure/core/base"

	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/store"
)

// Enrolment is what a person types on following a link. An invitation has its own address,
// someone who has an account gives only its password, and a demo link needs nothing.
type Enrolment struct {
	Name     string
	Email    string
	Password string
}

// Arrival is where a followed link leaves a person.
type Arrival struct {
	SessionSecret string
	Workspace     auth.Workspace
	// Role is the one that the link gave, if any.
	Role auth.Role
}

// Link returns the live link with the secret.
func (s Accounts) Link(ctx context.Context, secret string) (auth.Link, error) {
	return base.InTransaction(ctx, s.db.Write, base.NoWorkspace, func(tx *store.Tx) (auth.Link, error) {
		return tx.Links().Lock(secret)
	})
}

// Follow lets a person in by a link, and signs them in. Only a demo link works more than once.
func (s Accounts) Follow(ctx context.Context, secret string, enrolment Enrolment, browser Browser) (Arrival, error) {
	link, err := s.Link(ctx, secret)
	if err != nil {
		return Arrival{}, err
	}
	user, err := s.identify(ctx, link, enrolment, browser)
	if err != nil {
		return Arrival{}, err
	}
	return base.InTransaction(ctx, s.db.Write, base.NoWorkspace, func(tx *store.Tx) (arrival Arrival, err error) {
		if _, err := tx.Links().Lock(secret); err != nil { // somebody else may have used it meanwhile
			return arrival, err
		}
		if arrival.Workspace, err = tx.Workspaces().Get(link.WorkspaceID); err != nil {
			return arrival, err
		}
		arrival.Role = link.Role
		admitted, err := admit(tx.In(arrival.Workspace), link, user)
		if err != nil {
			return arrival, err
		}
		arrival.SessionSecret, err = openSession(tx, admitted, browser, SessionLifetime)
		return arrival, err
	})
}

// identify returns the account that a link is being followed for. One that is new has no id yet.
func (s Accounts) identify(
	ctx context.Context, link auth.Link, enrolment Enrolment, browser Browser,
) (user auth.User, err error) {
	switch {
	case link.Purpose == auth.DemoSignIn:
		return auth.User{ID: *link.UserID, Name: demoAccountName(link.Role)}, nil
	case link.HasAccount:
		user, err = s.verify(ctx, link.Email, enrolment.Password, browser)
		if fault.Is(err, fault.Unauthenticated) {
			err = fault.InField("password", "is not the password of this account")
		}
		return user, err
	}
	user = auth.User{Name: strings.TrimSpace(enrolment.Name), Email: link.Email}
	if err := fleet.CheckName("name", user.Name); err != nil {
		return user, err
	}
	if link.Purpose == auth.SetUp {
		user.ID = *link.UserID
		if user.Email, err = auth.ParseEmail(enrolment.Email); err != nil {
			return user, err
		}
	}
	user.PasswordHash, err = auth.HashPassword(enrolment.Password)
	return user, err
}

// admit does what the link is for, and uses it up.
func admit(tx *store.Tx, link auth.Link, user auth.User) (_ auth.User, err error) {
	switch {
	case link.Purpose == auth.DemoSignIn:
		return user, nil
	case link.Purpose == auth.SetUp:
		err = tx.Accounts().Update(user)
	case user.ID == 0:
		user, err = tx.Accounts().Create(user)
	}
	if err != nil {
		return user, err
	}
	if err := tx.Members().Put(user.ID, link.Role); err != nil {
		return user, err
	}
	if err := tx.Links().DeleteAll(link.Purpose, link.Email); err != nil {
		return user, err
	}
	// An invitation from before set-up would change the admin's role.
	if err := tx.Links().DeleteAll(auth.Invitation, user.Email); err != nil {
		return user, err
	}
	return user, base.Audit(
		tx, actorOf(user), "person.joined", fmt.Sprintf("%s (%s) joined as %s", user.Name, user.Email, link.Role),
	)
}
