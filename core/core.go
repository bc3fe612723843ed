// Package core wires Tenure's areas together: their services, their jobs, and the kinds of request that they open.
// docs/architecture.md shows which area may use which.
//
// A service's method is a user's whole action or a page's whole data. It checks the actor's
// permission and runs in one transaction, so state and audit entry commit together.
package core

import (
	"tenure/core/access"
	"tenure/core/actions"
	"tenure/core/base"
	"tenure/core/dispatch"
	"tenure/core/evidence"
	"tenure/core/gateway"
	"tenure/core/intake"
	"tenure/core/levels"
	"tenure/core/outbound"
	"tenure/core/release"
	"tenure/core/retire"
	"tenure/core/review"
	"tenure/core/roster"
	"tenure/core/rules/auth"
	"tenure/core/sleep"
	"tenure/core/tasks"
	"tenure/core/teaching"
	"tenure/store"
)

// Services are all of Tenure's use cases.
type Services struct {
	db *store.DB

	Installation access.Installation
	Accounts     access.Accounts
	Forms        access.Forms
	Workspaces   access.Workspaces
	People       access.People
	Tokens       access.Tokens
	Audit        access.Audit
	Webhooks     access.Webhooks

	Graduation levels.Graduation

	Authorization actions.Authorization
	MCPServers    gateway.Servers

	Routing dispatch.Routing
	Budgets dispatch.Budgets

	Agents roster.Agents
	Teams  roster.Teams

	Episodes   evidence.Episodes
	Rules      evidence.Rules
	SpotChecks evidence.SpotChecks
	Judges     evidence.Judges
	Prices     evidence.Prices
	Standings  evidence.Standings
	Retention  evidence.Retention

	Director   tasks.Director
	Benchmarks tasks.Benchmarks

	Curricula teaching.Curricula
	Courses   teaching.Courses
	Trainings teaching.Trainings

	Suites     release.Suites
	Runs       release.Runs
	Enrolments release.Enrolments
	Scopes     release.Scopes

	Pruning retire.Pruning
	Outages retire.Outages

	Imports     intake.Imports
	Telemetry   intake.Telemetry
	Connections intake.Connections
	Pipelines   intake.Pipelines
	Recall      intake.Recall

	Sleep sleep.Sleep

	Approvals     review.Approvals
	Policy        review.Policy
	Inbox         review.Inbox
	Search        review.Search
	Reports       review.Reports
	CachedReports review.CachedReports
	Leaderboards  review.Leaderboards
}

// Options are the server's own settings. The zero value works, but cannot store secrets.
type Options struct {
	// Outbound calls agents. It may be nil.
	Outbound *outbound.Client
	// Embedder lets recall search by meaning. It may be nil.
	Embedder intake.Embedder
	// Trainer makes adapters. It may be nil.
	Trainer teaching.Trainer
	// PublicURL is where people reach the server, without a closing slash, for links that leave it.
	PublicURL string
	// GroupRoles give roles to those who come by single sign-on.
	GroupRoles []auth.GroupRole
	// RateLimit is the requests a second that one token may send. 0 is no limit.
	RateLimit int
	// LargeWorkspace is the number of episodes past which cached reports may be minutes old. 0 is the default.
	LargeWorkspace int
	// DrawSeed makes the draws of spot checks repeatable, for simulations. At 0 nobody can foresee them.
	DrawSeed uint64
}

// New returns the services over a database.
func New(db *store.DB, options Options) *Services {
	if options.Outbound == nil {
		options.Outbound, _ = outbound.New(outbound.Settings{}) // only a key can be refused
	}
	if options.Trainer == nil {
		options.Trainer = outbound.Trainer{} // which says what to install
	}
	reports := base.NewReportCache(db, options.LargeWorkspace)
	authorization := actions.NewAuthorization(db)
	return &Services{
		db: db,

		Installation: access.NewInstallation(db),
		Accounts:     access.NewAccounts(db, options.GroupRoles),
		Forms:        access.NewForms(db),
		Workspaces:   access.NewWorkspaces(db),
		People:       access.NewPeople(db),
		Tokens:       access.NewTokens(db, options.RateLimit),
		Audit:        access.NewAudit(db),
		Webhooks:     access.NewWebhooks(db, options.Outbound, options.PublicURL),

		Graduation: levels.NewGraduation(db, reports),

		Authorization: authorization,
		MCPServers:    gateway.NewServers(db, options.Outbound, authorization),

		Routing: dispatch.NewRouting(db),
		Budgets: dispatch.NewBudgets(db, reports),

		Agents: roster.NewAgents(db, options.Outbound),
		Teams:  roster.NewTeams(db),

		Episodes:   evidence.NewEpisodes(db),
		Rules:      evidence.NewRules(db),
		SpotChecks: evidence.NewSpotChecks(db, options.DrawSeed),
		Judges:     evidence.NewJudges(db, options.Outbound),
		Prices:     evidence.NewPrices(db),
		Standings:  evidence.NewStandings(db),
		Retention:  evidence.NewRetention(db),

		Director:   tasks.NewDirector(db, options.Outbound),
		Benchmarks: tasks.NewBenchmarks(db),

		Curricula: teaching.NewCurricula(db),
		Courses:   teaching.NewCourses(db),
		Trainings: teaching.NewTrainings(db, options.Outbound, options.Trainer),

		Suites:     release.NewSuites(db),
		Runs:       release.NewRuns(db, options.Outbound),
		Enrolments: release.NewEnrolments(db),
		Scopes:     release.NewScopes(db, options.Outbound),

		Pruning: retire.NewPruning(db, reports),
		Outages: retire.NewOutages(db, reports),

		Imports:     intake.NewImports(db),
		Telemetry:   intake.NewTelemetry(db),
		Connections: intake.NewConnections(db),
		Pipelines:   intake.NewPipelines(db),
		Recall:      intake.NewRecall(db, options.Embedder),

		Sleep: sleep.NewSleep(db, options.Outbound),

		Approvals:     review.NewApprovals(db, requestKinds),
		Policy:        review.NewPolicy(db),
		Inbox:         review.NewInbox(db, reports),
		Search:        review.NewSearch(db),
		Reports:       review.NewReports(db, reports),
		CachedReports: review.NewCachedReports(db, reports),
		Leaderboards:  review.NewLeaderboards(db, reports),
	}
}
