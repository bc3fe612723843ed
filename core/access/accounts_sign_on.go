package access

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"tenure/core/base"

	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/store"
)

// signOnLifetime is short, since a person's groups are read only as they sign in.
const signOnLifetime = 12 * time.Hour

// SignOn signs in somebody whom the identity provider vouches for, and returns the secret of their session.
// An email never links them to another account: a provider may let anybody claim one.
func (s Accounts) SignOn(ctx context.Context, identity auth.Identity, browser Browser) (string, error) {
	identity.Email, _ = auth.ParseEmail(identity.Email) // it is only shown, so one that is wrong is left out
	name := fleet.CleanText(cmp.Or(identity.Name, identity.Email, identity.Subject))
	identity.Name = fleet.Shorten(strings.Join(strings.Fields(name), " "), fleet.MaxNameLength)
	slog.InfoContext(ctx, "a single sign-on", "subject", identity.Subject, "name", identity.Name,
		"groups_sent", identity.Groups != nil, "groups", identity.Groups, "too_many_groups", identity.TooManyGroups)
	secret, err := base.InTransaction(ctx, s.db.Write, base.NoWorkspace, func(tx *store.Tx) (string, error) {
		user, err := tx.Accounts().PutIdentity(identity)
		if err != nil {
			return "", err
		}
		workspaces, err := tx.Workspaces().All()
		if err != nil {
			return "", err
		}
		roles := identity.RolesBy(s.groupRoles)
		for _, workspace := range workspaces {
			if err := followGroups(tx.In(workspace), user, identity, roles[workspace.Slug]); err != nil {
				return "", err
			}
		}
		memberships, err := tx.Accounts().Memberships(user.ID)
		if err != nil || len(memberships) == 0 {
			return "", err // without an error, so that the roles that were lost stay lost
		}
		return openSession(tx, user, browser, signOnLifetime)
	})
	switch {
	case err != nil || secret != "":
		return secret, err
	case identity.Groups != nil:
		return "", fault.New(fault.Forbidden, "none of your groups gives you a role in Tenure; ask its admin")
	case identity.TooManyGroups:
		return "", fault.New(fault.Forbidden,
			"you are in more groups than the identity provider will list, so Tenure cannot give you a role; ask its admin")
	}
	return "", errNoGroupsSent
}

var errNoGroupsSent = fault.New(fault.Forbidden,
	"the identity provider did not say which groups you are in, so Tenure cannot confirm a role for you; ask its admin")

// followGroups gives a user the role that the rules give them in one workspace, unless a person has set another.
func followGroups(tx *store.Tx, user auth.User, identity auth.Identity, role auth.Role) error {
	held, err := tx.Members().HeldByGroups(user.ID)
	if err != nil {
		return err
	}

	// Groups that are not known take no role away. Nor can silence confirm one: some providers leave the claim out for
	// somebody who has just lost their last group.
	if identity.Groups == nil && held != "" && held != role {
		if identity.TooManyGroups {
			return nil
		}
		return errNoGroupsSent
	}
	changed, err := tx.Members().PutByGroups(user.ID, role)
	if err != nil || !changed {
		return err
	}
	if role == "" {
		_, err := settleDeparture(tx, actorOf(user), user.ID, nil, user.Name+" is in no group that has a role here")
		return err
	}
	return base.Audit(tx, actorOf(user), "person.role_changed", fmt.Sprintf("The groups of %s give the %s role", user.Name, role))
}

// ResetPassword gives an account a random password, which it returns, and signs it out everywhere.
// It is for whoever can reach the database, so it takes no actor.
func (s Accounts) ResetPassword(ctx context.Context, address string) (password string, err error) {
	email, err := auth.ParseEmail(address)
	if err != nil {
		return "", err
	}
	password = auth.NewSecret()
	hash, err := auth.HashPassword(password)
	if err != nil {
		return "", err
	}
	return password, s.db.Write(ctx, base.NoWorkspace, func(tx *store.Tx) error {
		user, err := tx.Accounts().FindByEmail(email)
		if err != nil {
			return err
		}
		if user == nil {
			return fault.New(fault.NotFound, "no account signs in with %s and a password", email)
		}
		if err := tx.Accounts().ResetPassword(*user, hash); err != nil {
			return err
		}
		return auditEverywhere(
			tx, auth.Actor{Name: "The command line"}, *user, "person.password_reset", "Reset the password of "+user.Name,
		)
	})
}
