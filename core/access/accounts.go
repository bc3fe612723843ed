package access

import (
	"cmp"
	"context"
	"strings"
	"time"

	"tenure/core/base"

	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/store"
)

// SessionLifetime is how long a sign-in lasts.
const SessionLifetime = 30 * 24 * time.Hour

// Wrong passwords allowed in throttleWindow. The limit for one address and account is the tight one,
// so that a stranger's few guesses do not lock the owner out.
const (
	throttleWindow       = 15 * time.Minute
	maxAttemptsOfBoth    = 5
	maxAttemptsOfEmail   = 30
	maxAttemptsOfAddress = 50
)

var errSignIn = fault.New(fault.Unauthenticated, "sign in to go on")

// Accounts signs people in and out, and lets them look after their own account.
type Accounts struct {
	db         *store.DB
	groupRoles []auth.GroupRole
}

// NewAccounts returns the service over a database.
func NewAccounts(db *store.DB, groupRoles []auth.GroupRole) Accounts {
	return Accounts{db: db, groupRoles: groupRoles}
}

// Browser says where a sign-in comes from.
type Browser struct {
	Address   string
	UserAgent string
}

// SignIn checks a password and returns the secret of a new session.
func (s Accounts) SignIn(ctx context.Context, email, password string, browser Browser) (string, error) {
	user, err := s.verify(ctx, email, password, browser)
	if err != nil {
		return "", err
	}
	return base.InTransaction(ctx, s.db.Write, base.NoWorkspace, func(tx *store.Tx) (string, error) {
		return openSession(tx, user, browser, SessionLifetime)
	})
}

// verify checks a password outside any transaction, since that is slow on purpose.
func (s Accounts) verify(ctx context.Context, email, password string, browser Browser) (auth.User, error) {
	email = fleet.Clip(strings.ToLower(strings.TrimSpace(email)), 300)
	found, err := base.InTransaction(ctx, s.db.Write, base.NoWorkspace, func(tx *store.Tx) (*auth.User, error) {
		attempts, err := tx.Accounts().CountAttempts(email, browser.Address, tx.Now.Add(-throttleWindow))
		if err != nil {
			return nil, err
		}
		if attempts.OfBoth >= maxAttemptsOfBoth || attempts.OfEmail >= maxAttemptsOfEmail ||
			attempts.OfAddress >= maxAttemptsOfAddress {
			return nil, fault.New(
				fault.Throttled, "too many wrong passwords; try again in %.0f minutes", throttleWindow.Minutes(),
			)
		}
		if err := tx.Accounts().AddAttempt(email, browser.Address); err != nil {
			return nil, err
		}
		return tx.Accounts().FindByEmail(email)
	})
	if err != nil {
		return auth.User{}, err
	}
	user := *cmp.Or(found, &auth.User{})
	if !auth.PasswordMatches(user.PasswordHash, password) {
		return auth.User{}, fault.New(fault.Unauthenticated, "the email or the password is wrong")
	}
	return user, s.db.Write(ctx, base.NoWorkspace, func(tx *store.Tx) error {
		return tx.Accounts().ClearAttempts(email, browser.Address)
	})
}

// auditEverywhere writes an entry about a user in the audit log of each of their workspaces.
func auditEverywhere(tx *store.Tx, actor auth.Actor, user auth.User, action, summary string) error {
	memberships, err := tx.Accounts().Memberships(user.ID)
	if err != nil {
		return err
	}
	for i := range memberships {
		if err := base.Audit(tx.In(memberships[i].Workspace), actor, action, summary); err != nil {
			return err
		}
	}
	return nil
}

func openSession(tx *store.Tx, user auth.User, browser Browser, lifetime time.Duration) (string, error) {
	if err := auditEverywhere(tx, actorOf(user), user, "person.signed_in", user.Name+" signed in"); err != nil {
		return "", err
	}
	secret := auth.NewSecret()
	userAgent := fleet.Clip(browser.UserAgent, 300)
	return secret, tx.Accounts().OpenSession(user.ID, secret, userAgent, tx.Now.Add(lifetime))
}

func actorOf(user auth.User) auth.Actor { return auth.Actor{Name: user.Name, UserID: &user.ID} }

// Visitor returns whoever holds a session's secret.
func (s Accounts) Visitor(ctx context.Context, secret string) (auth.Visitor, error) {
	if secret == "" {
		return auth.Visitor{}, errSignIn
	}
	return base.InTransaction(ctx, s.db.Read, base.NoWorkspace, func(tx *store.Tx) (auth.Visitor, error) {
		visitor, err := tx.Accounts().FindVisitor(secret)
		if err != nil {
			return auth.Visitor{}, err
		}
		if visitor == nil {
			return auth.Visitor{}, errSignIn
		}
		return *visitor, nil
	})
}

// Sessions lists the browsers in which the visitor is signed in.
func (s Accounts) Sessions(ctx context.Context, visitor auth.Visitor) ([]auth.Session, error) {
	return base.InTransaction(ctx, s.db.Read, base.NoWorkspace, func(tx *store.Tx) ([]auth.Session, error) {
		return tx.Accounts().Sessions(visitor.User.ID)
	})
}

// SignOut ends one of the visitor's sessions.
func (s Accounts) SignOut(ctx context.Context, visitor auth.Visitor, sessionID int64) error {
	return s.db.Write(ctx, base.NoWorkspace, func(tx *store.Tx) error {
		return tx.Accounts().CloseSession(visitor.User.ID, sessionID)
	})
}

// ChangePassword sets a new password, and signs the visitor out everywhere else.
func (s Accounts) ChangePassword(ctx context.Context, visitor auth.Visitor, current, next string, browser Browser) error {
	user, err := s.verify(ctx, visitor.User.Email, current, browser)
	if fault.Is(err, fault.Unauthenticated) {
		return fault.InField("current_password", "is wrong")
	}
	if err != nil {
		return err
	}
	if user.PasswordHash, err = auth.HashPassword(next); err != nil {
		return err
	}
	return s.db.Write(ctx, base.NoWorkspace, func(tx *store.Tx) error {
		if err := tx.Accounts().Update(user); err != nil {
			return err
		}
		if err := tx.Accounts().CloseOtherSessions(user.ID, visitor.SessionID); err != nil {
			return err
		}
		return auditEverywhere(tx, actorOf(user), user, "person.password_changed", user.Name+" changed their password")
	})
}
