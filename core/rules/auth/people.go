package auth

import (
	"net/mail"
	"strings"
	"time"

	"tenure/core/rules/fault"
)

// User is a person's account, which can belong to several workspaces.
type User struct {
	ID    int64  `json:"id"`
	Email string `json:"email"`
	Name  string `json:"name"`
	// PasswordHash is nil for a demo account, and for the first admin until set-up.
	PasswordHash []byte `json:"-"`
	Simulated    bool   `json:"simulated"`
}

// Member is a user with their role in one workspace.
type Member struct {
	User
	Role     Role      `json:"role"`
	JoinedAt time.Time `json:"joined_at"`
	ByGroups bool      `json:"by_groups" doc:"The role follows the groups at the identity provider, until a person sets one"`
	// Unclaimed marks the first admin while nobody can sign in as them, or review with a token of theirs.
	Unclaimed bool `json:"-"`
}

// Membership is a workspace with one user's role in it.
type Membership struct {
	Workspace
	Role Role `json:"role"`
}

// Visitor is a signed-in user, before a workspace is chosen.
type Visitor struct {
	User        User
	SessionID   int64
	Memberships []Membership
}

// In returns the visitor as an actor in one workspace. Somebody else's workspace is not found.
func (v Visitor) In(slug string) (Actor, error) {
	for _, membership := range v.Memberships {
		if membership.Slug == slug {
			return Actor{Workspace: membership.Workspace, Role: membership.Role, Name: v.User.Name, UserID: &v.User.ID}, nil
		}
	}
	return Actor{}, fault.New(fault.NotFound, "there is no such workspace, or you are not a member of it")
}

// Session is one signed-in browser.
type Session struct {
	ID        int64
	UserAgent string
	CreatedAt time.Time
}

// Purpose says what following a link does.
type Purpose string

// The purposes of a link.
const (
	SetUp      Purpose = "setup"
	Invitation Purpose = "invitation"
	DemoSignIn Purpose = "demo"
)

// Link is a secret URL that lets somebody in.
type Link struct {
	ID            int64     `json:"id"`
	Purpose       Purpose   `json:"-"`
	WorkspaceID   int64     `json:"-"`
	WorkspaceName string    `json:"-"`
	UserID        *int64    `json:"-"`
	Email         string    `json:"email"`
	Role          Role      `json:"role"`
	ExpiresAt     time.Time `json:"expires_at"`
	// HasAccount says that the invited address already has a password.
	HasAccount bool `json:"-"`
}

// Token is an API token. Its secret is shown once and stored only as a hash.
type Token struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Hint is the end of the secret, to tell tokens apart.
	Hint string `json:"hint"`
	// A token belongs either to a person or to an agent; Holder is that one's name.
	UserID     *int64     `json:"-"`
	AgentID    *int64     `json:"-"`
	Holder     string     `json:"holder"`
	CreatedAt  time.Time  `json:"created_at"`
	ExpiresAt  *time.Time `json:"expires_at" doc:"Null for never"`
	LastUsedAt *time.Time `json:"last_used_at" doc:"To the minute"`
	RevokedAt  *time.Time `json:"revoked_at"`
	Dormant    bool       `json:"dormant" doc:"It is refused, since its holder's role no longer covers it or its agent is retired"`
	Issuer
}

// Issuer is the person who knows a token's secret, or chose a webhook's address.
type Issuer struct {
	IssuerID   *int64 `json:"-"`
	IssuedBy   string `json:"issued_by" doc:"Who issued it or took it over; empty if that is not recorded"`
	IssuerLeft bool   `json:"issuer_left" doc:"That person is no longer a member"`
}

// ParseEmail returns an address in the lower case that accounts are keyed by.
func ParseEmail(text string) (string, error) {
	text = strings.TrimSpace(text)
	address, err := mail.ParseAddress(text)
	if err != nil || address.Address != text || len(text) > 254 {
		return "", fault.InField("email", "must be an address such as name@example.com")
	}
	return strings.ToLower(text), nil
}

// LinkPath is where the link with a secret leads.
func LinkPath(secret string) string { return "/join/" + secret }
