package access

import (
	"context"
	"slices"
	"time"

	"tenure/core/base"

	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/store"
)

const (
	minAdminTokenLength = 32
	setUpLinkLifetime   = 24 * time.Hour
	unclaimedAdminName  = "Admin"

	// These tokens belong to the first admin, and are made by the server itself.
	adminTokenName = "TENURE_ADMIN_TOKEN"
	localTokenName = "local command line"
)

// Installation prepares a database for use. It acts for whoever runs the server, so it takes no actor.
type Installation struct{ db *store.DB }

// NewInstallation returns the service over a database.
func NewInstallation(db *store.DB) Installation {
	return Installation{db: db}
}

// Prepared is what a starting server needs to know.
type Prepared struct {
	// CookieKey signs session cookies, on every server alike.
	CookieKey []byte
	// SetUpSecret is the secret of a link that creates the admin. It is empty once there is one.
	SetUpSecret string
	// Admin is the first admin of the default workspace.
	Admin auth.Actor
}

// Prepare makes sure of the default workspace and its first admin, who has no password until
// set-up. It makes adminToken, if not empty, that admin's token, in place of any earlier one.
func (s Installation) Prepare(ctx context.Context, adminToken string) (Prepared, error) {
	if adminToken != "" && len(adminToken) < minAdminTokenLength {
		return Prepared{}, fault.InField(adminTokenName, "must have at least %d characters", minAdminTokenLength)
	}
	return base.InTransaction(ctx, s.db.Write, base.NoWorkspace, func(tx *store.Tx) (prepared Prepared, err error) {
		if err := tx.Workspaces().LockInstallation(); err != nil {
			return prepared, err
		}
		if prepared.CookieKey, err = tx.Workspaces().ServerKey("cookies"); err != nil {
			return prepared, err
		}
		workspace, err := ensureDefaultWorkspace(tx)
		if err != nil {
			return prepared, err
		}
		tx = tx.In(workspace)
		admin, err := firstAdmin(tx)
		if err != nil {
			return prepared, err
		}
		prepared.Admin = auth.Actor{Workspace: workspace, Role: auth.Admin, Name: admin.Name, UserID: &admin.ID}
		if admin.Email == "" {
			link := auth.Link{Purpose: auth.SetUp, UserID: &admin.ID, Role: auth.Admin, ExpiresAt: tx.Now.Add(setUpLinkLifetime)}
			prepared.SetUpSecret = auth.NewSecret()
			if _, err := tx.Links().Create(link, prepared.SetUpSecret); err != nil {
				return prepared, err
			}
		}
		return prepared, replaceAdminToken(tx, admin.ID, adminToken)
	})
}

func ensureDefaultWorkspace(tx *store.Tx) (auth.Workspace, error) {
	found, err := tx.Workspaces().Find(auth.DefaultWorkspace)
	if err != nil {
		return base.NoWorkspace, err
	}
	if found != nil {
		return *found, nil
	}
	admin, err := tx.Accounts().Create(auth.User{Name: unclaimedAdminName})
	if err != nil {
		return base.NoWorkspace, err
	}
	founder := auth.Actor{Name: admin.Name, UserID: &admin.ID}
	return createWorkspace(tx, founder, auth.Workspace{Slug: auth.DefaultWorkspace, Name: "Default", TimeZone: "UTC"})
}

// firstAdmin is the longest-standing admin. If their groups have taken the role from the last one, it makes another for set-up to claim.
func firstAdmin(tx *store.Tx) (auth.User, error) {
	members, err := tx.Members().All()
	if err != nil {
		return auth.User{}, err
	}
	if i := slices.IndexFunc(members, isAdmin); i >= 0 {
		return members[i].User, nil
	}
	admin, err := tx.Accounts().Create(auth.User{Name: unclaimedAdminName})
	if err != nil {
		return admin, err
	}
	if err := tx.Members().Put(admin.ID, auth.Admin); err != nil {
		return admin, err
	}
	return admin, base.Audit(tx, actorOf(admin), "person.joined", "The workspace had no admin, so the server made one")
}

func isAdmin(member auth.Member) bool { return member.Role == auth.Admin }

func replaceAdminToken(tx *store.Tx, adminID int64, secret string) error {
	if err := tx.Tokens().DeleteNamedExcept(adminTokenName, adminID, secret); err != nil {
		return err
	}
	if secret == "" {
		return nil
	}
	token := auth.Token{Name: adminTokenName, Role: auth.Admin, UserID: &adminID, Issuer: auth.Issuer{IssuerID: &adminID}}
	_, err := tx.Tokens().Create(token, secret)
	return err
}

// LocalToken returns an operator's token for commands that run beside the server: the known one while it works, else a new one.
func (s Installation) LocalToken(ctx context.Context, admin auth.Actor, known string) (string, error) {
	return base.Write(ctx, s.db, admin, auth.Administer, func(tx *store.Tx) (string, error) {
		holder, err := tx.Tokens().FindActor(known)
		if err != nil {
			return known, err
		}
		if holder != nil {
			return known, nil
		}
		issued, err := issueToken(tx, admin, auth.Token{Name: localTokenName, Role: auth.Operator, UserID: admin.UserID})
		return issued.Secret, err
	})
}

// Ready reports why the server cannot serve, or nil.
func (s Installation) Ready(ctx context.Context) error {
	if err := s.db.CheckDisk(ctx); err != nil {
		return err
	}
	return s.db.Read(ctx, base.NoWorkspace, func(*store.Tx) error { return nil })
}

// Load is how busy the database and the job queue are.
type Load struct {
	ConnectionsInUse int
	ConnectionWait   time.Duration
	Jobs             []store.JobCount
}

// Load returns the connections' figures even when the database does not answer.
func (s Installation) Load(ctx context.Context) (Load, error) {
	pool := s.db.Pool().Stats()
	jobs, err := base.InTransaction(ctx, s.db.FastRead, base.NoWorkspace, (*store.Tx).CountJobs)
	return Load{ConnectionsInUse: pool.InUse, ConnectionWait: pool.WaitDuration, Jobs: jobs}, err
}
