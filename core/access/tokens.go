package access

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"tenure/core/base"

	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/store"
)

// Tokens issues, checks and revokes API tokens.
type Tokens struct {
	db        *store.DB
	rateLimit int
	uses      *tokenUses
}

// NewTokens returns the service over a database.
func NewTokens(db *store.DB, rateLimit int) Tokens {
	return Tokens{db: db, rateLimit: rateLimit, uses: new(tokenUses)}
}

// TokenRequest asks for a token: the agent's own if one is named, else the asker's.
type TokenRequest struct {
	Name  string    `json:"name" form:"name"`
	Role  auth.Role `json:"role,omitempty" form:"role" doc:"The asker's by default; only an admin can choose another, except manager"`
	Agent string    `json:"agent,omitempty" form:"agent"`
	Days  int       `json:"expires_in_days,omitempty" form:"expires_in_days" doc:"Never by default"`
}

const maxTokenDays = 3650

// IssuedToken is a new token with its secret, which cannot be shown again.
type IssuedToken struct {
	auth.Token
	Secret string `json:"token"`
}

// Authenticate returns whoever a token acts for.
func (s Tokens) Authenticate(ctx context.Context, secret string) (auth.Actor, error) {
	refusal := fault.New(fault.Unauthenticated, "send a valid API token as Authorization: Bearer TOKEN")
	if secret == "" {
		return auth.Actor{}, refusal
	}
	bearer, err := base.InTransaction(ctx, s.db.FastRead, base.NoWorkspace, func(tx *store.Tx) (*store.Bearer, error) {
		return tx.Tokens().FindActor(secret)
	})
	switch {
	case err != nil:
		return auth.Actor{}, err
	case bearer == nil:
		return auth.Actor{}, refusal
	case bearer.Expired:
		return auth.Actor{}, fault.New(fault.Unauthenticated, "this token has expired; issue another")
	}
	if err := s.countUse(ctx, bearer.TokenID); err != nil {
		return auth.Actor{}, err
	}
	return bearer.Actor, nil
}

// List returns the tokens that the actor may manage.
func (s Tokens) List(ctx context.Context, actor auth.Actor) ([]auth.Token, error) {
	return base.ReadIf(ctx, s.db, actor, auth.HoldTokens, func(tx *store.Tx) ([]auth.Token, error) {
		tokens, err := tx.Tokens().All()
		if err != nil {
			return nil, err
		}
		return slices.DeleteFunc(tokens, func(token auth.Token) bool { return !actor.Manages(token) }), nil
	})
}

// Issue makes a token.
func (s Tokens) Issue(ctx context.Context, actor auth.Actor, request TokenRequest) (IssuedToken, error) {
	return base.Write(ctx, s.db, actor, auth.HoldTokens, func(tx *store.Tx) (IssuedToken, error) {
		token, err := draftToken(tx, actor, request)
		if err != nil {
			return IssuedToken{}, err
		}
		return issueToken(tx, actor, token)
	})
}

func draftToken(tx *store.Tx, actor auth.Actor, request TokenRequest) (auth.Token, error) {
	token := auth.Token{Name: strings.TrimSpace(request.Name), Role: cmp.Or(request.Role, actor.Role), UserID: actor.UserID}
	if err := fleet.CheckName("name", token.Name); err != nil {
		return token, err
	}
	if request.Days < 0 || request.Days > maxTokenDays {
		return token, fault.InField("expires_in_days", "must be from 1 to %d", maxTokenDays)
	}
	if request.Days > 0 {
		token.ExpiresAt = new(tx.Now.AddDate(0, 0, request.Days))
	}
	if token.Name == adminTokenName {
		return token, fault.InField("name", "is kept for the token that the server is started with")
	}
	if request.Agent != "" {
		if err := actor.Require(auth.Operate); err != nil {
			return token, err
		}
		agent, err := tx.Agents().Get(request.Agent)
		if err != nil {
			return auth.Token{}, err
		}
		token.Role = auth.AgentRole
		token.UserID = nil
		token.AgentID = &agent.ID
		return token, nil
	}
	if err := token.Role.Check(); err != nil {
		return token, err
	}
	if limit := actor.TokenExpiresAt; limit != nil && (token.ExpiresAt == nil || token.ExpiresAt.After(*limit)) {
		token.ExpiresAt = limit
	}
	if !slices.Contains(actor.TokenRoles(), token.Role) {
		return token, fault.New(fault.Forbidden, "the %s role may not make a token with the %s role", actor.Role, token.Role)
	}
	return token, nil
}

func issueToken(tx *store.Tx, actor auth.Actor, token auth.Token) (issued IssuedToken, err error) {
	if err := holdIssuer(tx, actor); err != nil {
		return issued, err
	}
	token.IssuerID = actor.UserID
	issued.Secret = "tenure_" + auth.NewSecret()
	token.Hint = issued.Secret[len(issued.Secret)-4:]
	if issued.Token, err = tx.Tokens().Create(token, issued.Secret); err != nil {
		return issued, err
	}
	return issued, tx.Audit().Append(actor, auth.AuditEntry{
		Action: "token.issued", AgentID: token.AgentID,
		Summary: fmt.Sprintf("Issued the token %q to %s, with the %s role", token.Name, issued.Holder, token.Role),
	})
}

// Revoke ends a token for good.
func (s Tokens) Revoke(ctx context.Context, actor auth.Actor, id int64) error {
	return base.Do(ctx, s.db, actor, auth.HoldTokens, func(tx *store.Tx) error {
		token, err := tx.Tokens().Get(id)
		switch {
		case err != nil:
			return err
		case !actor.Manages(token):
			return fault.New(fault.NotFound, "there is no such token")
		case token.RevokedAt != nil:
			return nil
		}
		if err := tx.Tokens().Revoke(id); err != nil {
			return err
		}
		return tx.Audit().Append(actor, auth.AuditEntry{
			Action:  "token.revoked",
			AgentID: token.AgentID,
			Summary: fmt.Sprintf("Revoked the token %q of %s", token.Name, token.Holder),
		})
	})
}
